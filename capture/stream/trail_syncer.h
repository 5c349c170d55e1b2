/* The thread that appends capture's blocks to its trail, syncs them in groups, and only then lets them be shipped.
 * It is apart from the thread that reads the source, which must go on answering the server while the disk stalls. */
#pragma once

#include "net/agent_runner.h"
#include "trail/writer.h"

typedef struct TrailSyncer TrailSyncer;

/* Has the writer to itself until it is freed. Pauses the runner while the trail is at its cap or the disk at its floor.
 * Wakes it when the queue has room again, and on failure. */
TrailSyncer *trail_syncer_start(TrailWriter *writer, const ConfigTrail *config, Runner *runner);
/* What is not synced by now is left for trail_writer_revert(). */
void trail_syncer_free(TrailSyncer *syncer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrailSyncer, trail_syncer_free)

bool trail_syncer_has_room(const TrailSyncer *syncer);
/* Copies the block. */
void trail_syncer_add(TrailSyncer *syncer, const Block *block);
MUST_CHECK bool trail_syncer_check(const TrailSyncer *syncer, GError **error);
