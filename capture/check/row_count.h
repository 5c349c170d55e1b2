/* Counts where a table's rows go, by the router's own evaluator. Memory does not grow with the table. */
#pragma once

#include "capture/check/source_report.h"

/* Each leaf is read by a statement of its own. Leaves the table's counts NULL if `depth` has no need of them. Rows that
 * the rule cannot be evaluated for become a finding. */
MUST_CHECK bool row_count(Database *database, const ResolvedTables *resolved, CheckedTable *table, CountDepth depth,
                          GPtrArray *findings, GError **error);
