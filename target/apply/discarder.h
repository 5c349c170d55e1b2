/* Keeps the changes that a spoke passes over in trailhub.discards, within the ledger's transaction. */
#pragma once

#include "target/apply/applier.h"

typedef struct Discarder Discarder;

/* Borrows the ledger. */
Discarder *discarder_new(Target *target);
void discarder_free(Discarder *discarder);

/* `sqlstate` is empty for a change that was not tried. Only the first line of `cause` is kept. */
MUST_CHECK bool discarder_take(Discarder *discarder, const Incoming *incoming, const char *sqlstate, const char *cause,
                               GError **error);
/* For each change that is applied to a table with discards: those of its row must no longer be. `id` is NULL, or that
 * of the discard which has just been applied, and then only earlier ones are concerned. */
MUST_CHECK bool discarder_overtake(Discarder *discarder, const Incoming *incoming, const char *id, GError **error);
/* Before a commit: marks the tables as diverged, and sets `*has_any` if there are such. */
MUST_CHECK bool discarder_flush(Discarder *discarder, bool *has_any, GError **error);

/* A parameter that any database can store: the first line of `text`. */
char *discard_cause(const Database *database, const char *text);
