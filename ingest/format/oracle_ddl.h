/* Finds out what one of Oracle's DDL statements means for the copy. No I/O. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    ORACLE_DDL_OTHER,    /* it may change rows or columns in any way */
    ORACLE_DDL_HARMLESS, /* it changes neither: a grant, an index, a view, storage, supplemental logging */
    ORACLE_DDL_CREATE_TABLE,
    ORACLE_DDL_DROP_TABLE, /* also the rename into the recycle bin, which Oracle logs before the DROP itself */
    ORACLE_DDL_RENAME_TABLE,
    ORACLE_DDL_TRUNCATE, /* the whole table */
    ORACLE_DDL_ADD_COLUMNS,
    ORACLE_DDL_DROP_COLUMNS, /* also SET UNUSED */
    ORACLE_DDL_RENAME_COLUMN,
    ORACLE_DDL_MODIFY_COLUMNS,
} OracleDdlKind;

/* Names are folded, as in a FeedTable. */
typedef struct {
    OracleDdlKind kind;
    char *schema; /* NULL if the statement does not name it */
    /* NULL if it names none, or if it may also change tables that it does not name. For DROP USER, `schema` is set. */
    char *table;
    char *other_schema; /* these name the table with which a partition is exchanged; its rows change too */
    char *other_table;
    GPtrArray *columns; /* the names of those that it adds, drops, renames or modifies */
    char *new_name;     /* of a renamed table or column */
    bool redefines;     /* it adds, drops or modifies a column or a constraint */
    bool fills_rows;    /* it gives rows values that the feed may not carry: a DEFAULT, an identity, or AS SELECT */
} OracleDdl;

/* A statement that it does not understand is ORACLE_DDL_OTHER. */
OracleDdl *oracle_ddl_read(const char *statement, size_t length);
void oracle_ddl_free(OracleDdl *ddl);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OracleDdl, oracle_ddl_free)
