/* Alters a target's table to match the source's definition, in the open transaction, and stores that definition. */
#pragma once

#include "target/postgres/types/type_cache.h"

#define TOO_MANY_COLUMNS "54011"

/* The driver's alter(). If the change needs a load, for example to create a type, it changes nothing. */
MUST_CHECK bool alter_table_live(Target *target, const Pb__Table *table, bool *needs_load, GError **error);
/* Gives a table that has just been created its defaults, identities and compression. */
MUST_CHECK bool alter_table_after_create(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                         GError **error);
/* Empties and alters an existing table. It may commit first, as type_sync() does. After a failure with
 * TOO_MANY_COLUMNS, the table is unchanged and the transaction is usable. With `may_keep_rows`, it empties the table
 * only if it must, and otherwise sets `*has_old_rows`. */
MUST_CHECK bool alter_table_before_load(TypeCache *cache, const LoadRequest *request, bool *has_old_rows,
                                        GError **error);
/* Deletes all rows. */
MUST_CHECK bool alter_table_empty(Target *target, const Pb__Table *table, GError **error);
/* Creates the new indexes and policies, stores the definition, and advances the sequences. */
MUST_CHECK bool alter_table_after_load(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                       GError **error);
