/* Ingest creates a table of the copy at its first row. Until then the table is awaited: it is left out of the plan
 * without a problem, and so are the tables that follow it. A table that a plan has had is never awaited again. */
#pragma once

#include "capture/plan/resolved_tables.h"

/* Whether the table is missing and awaited. */
bool awaited_tables_has(const ResolverInput *input, const CatalogTable *table);
/* Takes them out of `resolved`, which has the faults of each table but no links yet. Adds their warnings. */
MUST_CHECK bool awaited_tables_remove(ResolvedTables *resolved, const ResolverInput *input, GError **error);
