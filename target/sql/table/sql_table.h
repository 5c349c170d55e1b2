/* Finds the source's tables on a SQL target, and tells whether it can have them. */
#pragma once

#include "target/sql/table/sql_table_types.h"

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
