/* Commits marks on the source, each with the values of its sequences. On the control thread. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Set only the first two fields, which are borrowed. */
typedef struct {
    Database *database;
    const char *prefix;
    GHashTable *sent; /* a set of the sequences that the last mark found, packed */
    char *poll_snapshot;
} MarkEmitter;

void mark_emitter_clear(MarkEmitter *emitter);

/* Call it before the catalog is polled. Later marks say which transactions that poll has seen. */
MUST_CHECK bool mark_emitter_note_poll(MarkEmitter *emitter, GError **error);

/* Whoever has applied a mark has applied everything that was committed before it, even asynchronously. `token` is 0 for
 * a heartbeat. A heartbeat carries only the sequences that have changed, and does not wait for a locked one. */
MUST_CHECK bool mark_emitter_emit(MarkEmitter *emitter, const Pb__Plan *plan, uint64_t token, GError **error);
