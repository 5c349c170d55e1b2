/* Has a target's table follow the source's definition, in the ledger's transaction, and keeps in the ledger the
 * definition that it has last taken. */
#pragma once

#include "target/postgres/types/type_cache.h"

#define TOO_MANY_COLUMNS "54011"

/* For a table that is to be taken as it is, without a load. */
MUST_CHECK bool alter_table_adopt(Target *target, const Pb__Table *table, GError **error);

/* For a live table, whose rows stay: takes the definition that it carries. If the target lacks a type for that, this
 * changes nothing and sets `*needs_load`. */
MUST_CHECK bool alter_table_live(Target *target, const Pb__Table *table, bool *needs_load, GError **error);

/* The two ways to begin a load. Each may commit before it changes the table, as type_sync.h says. */

/* Gives a table that has just been created its defaults. */
MUST_CHECK bool alter_table_after_create(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                         GError **error);
/* Alters and empties one that exists. If it fails with TOO_MANY_COLUMNS, the table is as it was. */
MUST_CHECK bool alter_table_before_load(Target *target, TypeCache *cache, const Pb__Table *table,
                                        Pb__TableDefinition *definition, GError **error);
/* Once the rows are in: builds the indexes that are due, and advances the sequences. */
MUST_CHECK bool alter_table_after_load(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                       GError **error);
