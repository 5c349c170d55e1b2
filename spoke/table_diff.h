/* Compares one of the target's tables with the rows that the hub keeps, and fetches as few of those as it can. For
 * `verify`, and for a load of a table that the target already has. docs/internals/comparing.md has the design. */
#pragma once

#include "spoke/bucket_search.h"

typedef struct TableDiff TableDiff;

/* Describes the table with the columns that the snapshot's rows have. Borrows `table`. */
TableDiff *table_diff_new(const KeptTable *table, GError **error);
/* NULL is allowed. */
void table_diff_free(TableDiff *diff);

const TargetTable *table_diff_target_table(const TableDiff *diff);

/* Call these in order. After a failure, the target's transaction may be aborted. */

/* Reads the target's rows. The hub need not have the source's yet. If it fails with ERROR_CONFLICT, or is left out,
 * all rows are compared. */
MUST_CHECK bool table_diff_scan(TableDiff *diff, GError **error);
MUST_CHECK bool table_diff_search(TableDiff *diff, const Pb__KeptRows *kept, DifferentRows *found, GError **error);
/* Fills in the request's result, and repairs the rows if it asks for that. On success, the result covers all rows. */
MUST_CHECK bool table_diff_compare(TableDiff *diff, CompareRequest request, GError **error);
/* After that has failed: whether the search has missed rows that differ. Roll back then. The next comparison takes all
 * rows. */
bool table_diff_has_missed_rows(const TableDiff *diff);

/* How many rows are missing, extra or changed. */
uint64_t comparison_different_rows(const Pb__TableComparison *result);
/* Whether a failure concerns only the table, so that the connection and the snapshot can still be used. */
static inline bool failure_is_of_table(const GError *failure)
{
    return !error_is(failure, ERROR_RETRY) && !error_is(failure, ERROR_CORRUPT);
}
