/* Renames, moves and drops a target's tables as the source has. It recognises them by their OIDs on the source. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* The driver's rename(). Only a table that a spoke created is dropped. If another stored table has the new name,
 * nothing is renamed, and that table is copied instead. */
MUST_CHECK bool rename_tables(Target *target, const Pb__Cut *cut, GHashTable *stored, bool *has_changed,
                              GError **error);
/* If a spoke created the table, drops it and sets `*is_gone`. Fails if the site has added anything to it. */
MUST_CHECK bool drop_created_table(Target *target, const char *label, const StoredTableState *stored, bool *is_gone,
                                   GError **error);
