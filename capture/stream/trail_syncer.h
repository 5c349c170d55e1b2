/* The thread that appends capture's blocks to its trail, syncs them in groups, and only then lets them be shipped. It
 * is separate from the stream's thread, which must keep answering the server while the disk stalls. */
#pragma once

#include "net/agent_runner.h"
#include "trail/writer.h"

typedef struct TrailSyncer TrailSyncer;

/* Nobody else may use the writer until the syncer is freed. Pauses the runner while the trail is at its size limit or
 * the disk is nearly full. Wakes the runner when the queue has room again, and on a failure. */
TrailSyncer *trail_syncer_start(TrailWriter *writer, const ConfigTrail *config, Runner *runner);
/* What is not synced by now is left for trail_writer_revert(). */
void trail_syncer_free(TrailSyncer *syncer);

bool trail_syncer_has_room(const TrailSyncer *syncer);
/* Copies the block. */
void trail_syncer_add(TrailSyncer *syncer, const Block *block);
MUST_CHECK bool trail_syncer_check(const TrailSyncer *syncer, GError **error);
