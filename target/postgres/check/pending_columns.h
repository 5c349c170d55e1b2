/* For `check`: the columns of a table that the source has changed since the target last took its definition. The spoke
 * makes those changes by itself when it gets there. Read-only. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* The set of their quoted names, both old and new. The ledger must be readable. `generating` is the source's
 * definition if the table has generated columns, and else NULL. */
GHashTable *pending_columns_read(Database *database, const Pb__Table *table,
                                 const Pb__TableDefinition *generated_definitions, GError **error);
