/* Loads a table that the target already has, by repairing the rows that differ. Where that does not pay or does not
 * work, the caller empties the load's sink, and loads all rows. Call both functions between load() and that. */
#pragma once

#include "spoke/table_diff.h"

/* Reads the target's table. Leaves `*diff` NULL if its rows cannot stay. */
MUST_CHECK bool load_by_repair_begin(const KeptTable *table, TableDiff **diff, GError **error);
/* Sets `*is_equal` if the table then has exactly the source's rows. */
MUST_CHECK bool load_by_repair_run(const KeptTable *table, TableDiff *diff, const Pb__KeptRows *kept, bool *is_equal,
                                   GError **error);
