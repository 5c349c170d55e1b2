/* How a database spells names, and how to read its catalog. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    NAMES_EXACT,
    NAMES_IGNORE_ASCII_CASE,
    NAMES_IGNORE_CASE,
} NameComparison;

typedef enum {
    COLUMN_FIX_TYPE,     /* gives it `wanted_type`, which includes a collation */
    COLUMN_FIX_NULLABLE, /* allows NULL */
    COLUMN_FIX_PLAIN,    /* stops the database from filling it */
} ColumnFix;

/* `table` and `name` are quoted. */
typedef struct {
    const char *table;
    const char *name;
    const char *type;
    const char *collation; /* empty if it has none */
    const char *wanted_type;
    bool is_identity;
    bool not_null; /* as it is on the source too */
} ColumnToFix;

#define MISSING_TABLE "trailhub_missing"

/* A statement that needs a right, and fails in any case as long as there is no MISSING_TABLE. */
typedef struct {
    const char *right;
    const char *sql;
    const char *consequence; /* of its lack; NULL if a spoke cannot work without it */
} RightProbe;

typedef struct {
    char quote;
    bool folds_to_upper_case; /* it reads a name without quotes as upper case */
    NameComparison comparison;
    size_t max_columns;
    /* Says why the database cannot have that name, such as "ends with a space". NULL if it can. */
    const char *(*table_name_fault)(const char *name);
    const char *(*column_name_fault)(const char *name);

    /* The one parameter of these queries is a table's name. sql_catalog.c lists their columns. */
    const char *table_query;
    const char *obstacles_query; /* may be NULL */
    const char *columns_query;
    const char *indexes_query;
    const char *triggers_query;
    /* The names of all tables and views. */
    const char *tables_query;
    /* Follows a table's name in a query, and limits that to one row. */
    const char *first_row_only;
    /* The names under which a statement can read a row's ID, unless a column has that name. Ends with NULL. It is NULL
     * if statements can pick one of several equal rows without an ID. */
    const char *const *row_id_names;

    /* These return a statement for a hint, or NULL if the table would have to be created again. Names are quoted, and
     * `constraint` is NULL if the index does not belong to one. */
    char *(*fix_column)(ColumnFix fix, const ColumnToFix *column);
    char *(*drop_index)(const char *table, const char *index, const char *constraint);
    /* Precedes a table's RENAME in a hint, so that what refers to the table keeps the name. NULL if it does anyway. */
    const char *keep_references;

    /* For `check`; each may be NULL. sql_check_server.c lists the columns of the first. */
    const char *server_query;
    const char *short_lock_waits;   /* keeps the session from waiting long for a locked table */
    const RightProbe *right_probes; /* ends with a NULL `right` */
    const char *grantee_query;      /* what follows the rights in a GRANT of those */
} CatalogDialect;

extern const CatalogDialect SQLITE_CATALOG;
extern const CatalogDialect MARIADB_CATALOG;
extern const CatalogDialect MYSQL_CATALOG;
extern const CatalogDialect ORACLE_CATALOG;
