/* Commits marks on the source, each with the values of its sequences. On the control thread. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Starts with only the first two, which it borrows. */
typedef struct {
    Database *database;
    const char *prefix;
    GHashTable *sent; /* a set of the sequences that the last mark found, packed */
} MarkEmitter;

void mark_emitter_clear(MarkEmitter *emitter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MarkEmitter, mark_emitter_clear)

/* Whoever has a mark has all that was committed before, asynchronously or not. `token` is 0 for a heartbeat, which
 * carries only the sequences that have changed, and does not wait for one that is locked. */
MUST_CHECK bool mark_emitter_emit(MarkEmitter *emitter, const Pb__Plan *plan, uint64_t token, GError **error);
