/* Counts a table's rows for each spoke, with the router's own rule evaluator. */
#pragma once

#include "capture/check/source_report.h"

/* Sets the table's `counts`, unless `depth` does not need them. Adds a finding if the rule fails for some rows. */
MUST_CHECK bool row_count_by_spoke(Database *database, const SourceReport *report, CheckedTable *table,
                                   CountDepth depth, GError **error);
/* Sets the table's `rule_changes`: how many rows would arrive at each spoke and leave it, if the report's spec replaced
 * the former one. Reads every row, unless no spoke's subset can differ. */
MUST_CHECK bool row_count_moves(Database *database, const SourceReport *report, CheckedTable *table, GError **error);
