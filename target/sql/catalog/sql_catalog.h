/* Reads what a SQL target's catalog says about its tables. Names are as the catalog spells them, without quotes. */
#pragma once

#include "target/sql/client/sql_connection.h"

/* No text is NULL. A number is -1 if it does not apply, or there is no limit. */
typedef struct {
    char *name;
    char *type;     /* in lower case, without its modifiers: "decimal", "varchar2", "timestamp with time zone" */
    char *declared; /* the whole type, as the database prints it: "int(10) unsigned" */
    int64_t max_characters;
    int64_t max_bytes;
    int64_t precision;
    int64_t scale; /* also the digits of a fraction of a second; -1 only with a `precision` of -1 */
    char *charset;
    char *collation;
    bool not_null; /* it refuses a NULL, or replaces it by a number or a default */
    bool has_default;
    bool is_generated;
    bool changes_by_itself; /* ON UPDATE CURRENT_TIMESTAMP, or the like */
    bool is_identity;       /* the database can number it */
} SqlColumnInfo;

typedef struct {
    char *name;
    char *constraint;   /* the one that it belongs to; empty if the index can be dropped by itself */
    GPtrArray *columns; /* their names, in order; an empty one for an expression */
    bool is_primary;
    bool is_unique;
    bool is_partial; /* it lacks some rows */
    bool is_inexact; /* it compares only a prefix of a value, or under another collation than the column's */
    bool can_search; /* the database uses it for `=` */
} SqlIndexInfo;

typedef struct {
    char *name;
    GPtrArray *columns;  /* of SqlColumnInfo, in order */
    GPtrArray *indexes;  /* of SqlIndexInfo, with the primary key even if that needs no index */
    GPtrArray *triggers; /* their names */
    char *obstacle;      /* why it cannot be a target's table, such as "is a view"; or NULL */
    char *remedy;        /* the statement that removes the obstacle; NULL if it is not a table at all */
    bool has_row_ids;
} SqlTableInfo;

/* Sets `*table` to NULL if there is none of that name. What is not a table has an obstacle, and no columns. */
MUST_CHECK bool sql_catalog_read_table(SqlConnection *connection, const char *name, SqlTableInfo **table,
                                       GError **error);
void sql_table_info_free(SqlTableInfo *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlTableInfo, sql_table_info_free)
/* NULL if there is none. */
const SqlColumnInfo *sql_table_info_column(const Dialect *dialect, const SqlTableInfo *table, const char *name);

/* The names of all tables and views, by their sql_name_key(). */
GHashTable *sql_catalog_list_tables(SqlConnection *connection, GError **error);
