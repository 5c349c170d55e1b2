/* A source's replication slot, and whether it still continues our trail. */
#pragma once

#include "capture/site.h"
#include "postgres/database.h"

/* The name of both the slot and the publication. Slots belong to the whole cluster, so it includes the database. */
char *slot_name(Database *database, const char *source, GError **error);

typedef struct {
    uint64_t confirmed_lsn;
    bool is_as_prepared; /* nothing has been consumed since `prepare` made it */
} SlotState;

MUST_CHECK bool slot_read(Database *database, const char *slot, SlotState *state, GError **error);

/* Adds to an error how to give up the trail and begin a new epoch. */
bool slot_hint_restart(const CaptureSite *site, const char *slot, GError **error);

/* Finds the open transactions that have written, since a slot cannot be made until they end. `*transactions` is NULL
 * at first, and afterwards narrows the search to those found before. `*description` becomes NULL if there are none. */
MUST_CHECK bool slot_find_writers(Database *database, char **transactions, char **description, GError **error);
