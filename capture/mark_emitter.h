/* Commits marks on the source, each with the values of its sequences. On the control thread. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Set only the first two fields, which are borrowed. */
typedef struct {
    Database *database;
    const char *prefix;
    GHashTable *sent; /* a set of the sequences that the last mark found, packed */
    GArray *waiting;  /* the tokens of the marks that are not committed yet; may be NULL */
    char *poll_snapshot;
} MarkEmitter;

void mark_emitter_clear(MarkEmitter *emitter);

/* Call it before the catalog is polled. Later marks say which transactions that poll has seen. */
MUST_CHECK bool mark_emitter_note_poll(MarkEmitter *emitter, GError **error);

void mark_emitter_add(MarkEmitter *emitter, uint64_t token);
/* Commits the marks that were added. Whoever has applied a mark has applied everything that was committed before it,
 * even asynchronously. While a sequence is locked they stay waiting, so call this again soon. */
MUST_CHECK bool mark_emitter_emit(MarkEmitter *emitter, const Pb__Plan *plan, GError **error);
bool mark_emitter_is_waiting(const MarkEmitter *emitter);
/* A heartbeat carries only the sequences that have changed, and none while one is locked. */
MUST_CHECK bool mark_emitter_emit_heartbeat(MarkEmitter *emitter, const Pb__Plan *plan, GError **error);
