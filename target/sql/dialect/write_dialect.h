/* The statements that write rows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    SEND_SINGLY,   /* one statement for each row */
    SEND_AS_ARRAY, /* the statement for one row, with an array of parameter sets */
    SEND_AS_LIST,  /* one statement that lists the rows, or their keys */
} SendMethod;

typedef struct {
    const char *insert; /* up to the table's name */
    const char *update;

    /* Updates and deletes are sent singly anyway, unless a unique key finds their rows. */
    SendMethod inserts;
    SendMethod updates; /* not as a list */
    SendMethod deletes; /* not as an array */
    /* Follows an INSERT, and makes it update the rows that have the same keys. NULL if there is none. */
    const char *on_duplicate_key;
    const char *inserted_value; /* the function that gives the INSERT's value of a column there */
    /* Such an INSERT also carries the values that stay. Up to this size for a row, it is still faster than `updates`.
     */
    size_t max_carried_bytes;
    /* What a query with FOR UPDATE selects so that its integers add up to the number of its rows. */
    const char *locked_count;

    /* Like `=`, also in its use of an index, but NULL equals NULL. NULL if there is no such operator. */
    const char *null_safe_equals;
    /* Follows the conditions of an UPDATE, DELETE or SELECT, and limits it to one row. */
    const char *only_one_row;
    bool limits_only_queries; /* so an UPDATE or DELETE gets its row's ID from a subquery */
} WriteDialect;

extern const WriteDialect SQLITE_WRITES;
extern const WriteDialect MARIADB_WRITES;
extern const WriteDialect MYSQL_WRITES;
extern const WriteDialect ORACLE_WRITES;
