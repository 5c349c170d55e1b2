/* Makes the plan that a cut carries. */
#pragma once

#include "capture/plan/table_resolver.h"

/* A table that is at fault, or not prepared, is in the plan with its problem, and so is a sequence that may not be
 * read. While nothing changes on the source or in the spec, each plan equals the one before. */
Pb__Plan *plan_builder_read(const ResolverInput *input, const char *source, GError **error);

/* Sets the table's shape and lineage. Fails unless all its leaves are prepared. No I/O. */
MUST_CHECK bool plan_builder_seal(const CatalogTable *described, GError **error);
/* Only sets the shape and the lineage. */
void plan_builder_hash(Pb__Table *table);
