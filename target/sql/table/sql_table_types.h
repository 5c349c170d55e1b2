/* One of the source's tables as a SQL target has it. */
#pragma once

#include "target/sql/session/sql_target.h"
#include "target/sql/value/sql_codec.h"

typedef struct {
    char *name;                /* quoted; NULL if the column is not written, such as one that a snapshot appends */
    SqlCodec *codec;           /* NULL likewise */
    const SqlColumnInfo *info; /* NULL if the target has no such column */
} SqlColumn;

typedef struct {
    TargetTable base;
    char *name;         /* quoted */
    SqlColumn *columns; /* one for each of the source's */
    GArray *written;    /* the indexes of those that have a name, ascending */
    SqlTableInfo *info;
    const char *row_id;    /* SQL for a row's ID, or NULL. If the dialect has IDs, a table has this or a unique key. */
    bool has_unique_key;   /* the source enforces the key, and so does the target */
    GPtrArray *mismatches; /* of GError: why it cannot take the source's rows. Only if empty may it be used. */
    GHashTable *mismatch_columns; /* from those of them that concern one column to its Pb__Column */
} SqlTable;

static inline const SqlTable *sql_table(const TargetTable *table)
{
    return (const SqlTable *)table;
}
