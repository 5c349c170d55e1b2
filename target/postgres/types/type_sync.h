/* Runs the steps of type_plan.h for one table of a load. */
#pragma once

#include "target/postgres/types/type_cache.h"
#include "target/postgres/types/type_plan.h"

/* With TYPES_CREATE_MISSING, also creates the table's schema. An object that cannot be created is logged and skipped,
 * unless the rows depend on it. Adapts `definition` to the target. `previous` is the stored definition, or NULL.
 *
 * Call it only between tables: if it changes anything, it commits and begins a new transaction. */
MUST_CHECK bool type_sync(TypeCache *cache, TypeScope scope, const Pb__Table *table, Pb__TableDefinition *definition,
                          const Pb__TableDefinition *previous, GError **error);
