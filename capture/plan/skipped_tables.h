/* Takes out of a survey the tables that go to no spoke: the skipped ones, and those that a wildcard must not take since
 * another entry has guarded them. */
#pragma once

#include "capture/plan/table_resolver.h"

/* Removes them from `survey->tables`, adds their claims to its plan, and tells of the latter kind. */
MUST_CHECK bool skipped_tables_remove(ResolvedTables *resolved, const ResolverInput *input, GError **error);

/* Adds a fault for each child of `table` that an entry of its own has guarded until it was renamed or moved. The child
 * is taken out of the leaves, so that it keeps its claim. No I/O. */
void skipped_tables_check_children(const ResolvedTables *resolved, const Pb__Spec *spec, GHashTable *filter_guards,
                                   CatalogTable *table, GPtrArray *faults);
