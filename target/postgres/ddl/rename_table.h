/* Has a target's tables follow those that the source has renamed, moved or dropped, which it knows by their OIDs. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* In the ledger's transaction. Only a table that a spoke has created is dropped. Where another table of the ledger has
 * the new name, nothing is renamed, and that one is loaded instead. Sets `*has_changed` if the roster has to be read
 * again. */
MUST_CHECK bool rename_tables(Target *target, const Pb__Cut *cut, GHashTable *stored, bool *has_changed,
                              GError **error);
/* Drops a table of the ledger and sets `*is_gone`, if a spoke has created it. Fails if the site has added to it. */
MUST_CHECK bool drop_created_table(Target *target, const char *label, const StoredTable *stored, bool *is_gone,
                                   GError **error);
