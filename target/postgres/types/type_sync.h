/* Sees to it that the target has what a table needs, and that what it has holds the source's values exactly.
 * Call between tables: where something is missing, the ledger's transaction is committed and another begun. */
#pragma once

#include "target/postgres/types/type_cache.h"

/* For a table that is to be created or altered: adds its schema and its needs, and updates its types. What does not
 * bear on the rows and cannot be had is logged and done without. Changes `definition` to suit the target. `former` is
 * the one that the table last took, or NULL. */
MUST_CHECK bool type_sync_create(TypeCache *cache, Target *target, const Pb__Table *table,
                                 Pb__TableDefinition *definition, const Pb__TableDefinition *previous, GError **error);
/* For a table that exists: checks the types that it has in common with the source's, by name. */
MUST_CHECK bool type_sync_check(TypeCache *cache, Target *target, const Pb__Table *table,
                                Pb__TableDefinition *definition, const Pb__TableDefinition *previous, GError **error);
