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
    const char *row_id;     /* SQL for a row's ID, or NULL. If the dialect has IDs, a table has this or a unique key. */
    bool has_unique_key;    /* the source enforces the key, and so does the target */
    unsigned names_version; /* the target's, when it was described */
    GPtrArray *mismatches;  /* of GError: why it cannot take the source's rows. Only if empty may it be used. */
    GHashTable *mismatch_columns; /* from those of them that concern one column to its Pb__Column */
} SqlTable;

static inline const SqlTable *sql_table(const TargetTable *table)
{
    return (const SqlTable *)table;
}

/* Fails with ERROR_PROBLEM if it has a `map`. */
MUST_CHECK bool sql_table_check_unmapped(const Pb__Table *table, GError **error);
/* Fails with ERROR_PROBLEM if no table on this target could take the source's, as with a `map`. No I/O. */
MUST_CHECK bool sql_table_check_supported(const SqlTarget *target, const Pb__Table *table, GError **error);
/* The same, and also if the spoke could not create it. */
MUST_CHECK bool sql_table_check_creatable(const SqlTarget *target, const Pb__Table *table, GError **error);

/* Adds the table's label to `claimed`, which owns its text keys. Fails with ERROR_PROBLEM if another table there has
 * the same name on the target. */
MUST_CHECK bool sql_table_claim_name(const Dialect *dialect, GHashTable *claimed, const Pb__Table *table,
                                     GError **error);

/* Finds the table and its columns under the current names of its layout, or else under those of sql_names.h. Sets
 * `*found` to NULL if it is missing. Free it with target_table_free(). A mismatch is no failure, but this fails if
 * sql_table_check_supported() does. */
MUST_CHECK bool sql_table_read(SqlTarget *target, const Pb__Table *table, SqlTable **found, GError **error);
/* The same. It is also a mismatch if the layout was made for other columns. */
MUST_CHECK bool sql_table_describe(SqlTarget *target, const Pb__Table *table, SqlTable **found, GError **error);
/* Fails with its first mismatch. */
MUST_CHECK bool sql_table_check_fit(const SqlTable *table, GError **error);

/* These are for the TargetDriver. */
MUST_CHECK bool sql_describe(Target *target, const GPtrArray *tables, DescribeMode mode, GPtrArray *found,
                             GError **error);
MUST_CHECK bool sql_has_local_rows(Target *target, const TargetTable *table, bool *has_rows, GError **error);
