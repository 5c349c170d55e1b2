/* Finds the tables that go to no spoke: those with `skip`, and those that a filter guard holds back from a wildcard. */
#pragma once

#include "capture/plan/resolved_tables.h"

/* Removes them from `resolved->tables`, and adds their guards to its plan. Warns of each that is held back. */
MUST_CHECK bool skipped_tables_remove(ResolvedTables *resolved, const ResolverInput *input, GError **error);

/* Adds a fault for each child of `table` that had an entry of its own until it was renamed or moved. Removes that child
 * from the leaves, so that it keeps its guard. No I/O. */
void skipped_tables_check_children(const ResolvedTables *resolved, const Pb__Spec *spec, GHashTable *filter_guards,
                                   CatalogTable *table, GPtrArray *faults);
