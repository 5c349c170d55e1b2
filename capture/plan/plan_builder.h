/* Builds the plan that a cut carries, from the source's catalog. */
#pragma once

#include "capture/plan/table_resolver.h"

/* A table that has a fault or is not prepared is in the plan with its problem, and so is a sequence that may not be
 * read. While neither the source nor the spec changes, each plan equals the one before. Also updates the filter guards
 * that are stored for `source`. */
Pb__Plan *plan_builder_read(const ResolverInput *input, const char *source, GError **error);

/* The steps that a table change shares with it. No I/O. */

MUST_CHECK bool plan_builder_check_prepared(const CatalogTable *table, GError **error);
/* Copies what only the stream knows of a table, and the catalog does not. */
void plan_builder_copy_ddl_state(Pb__SourceState *state, const Pb__SourceState *before);
