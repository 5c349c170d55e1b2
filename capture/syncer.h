/* The thread that appends capture's blocks to its trail, syncs them in groups, and only then lets them be shipped.
 * It is apart from the thread that reads the source, which must go on answering the server while the disk stalls. */
#pragma once

#include "proto/runner.h"
#include "trail/writer.h"

typedef struct Syncer Syncer;

/* Has the writer to itself until it is freed. Pauses the runner while the trail is at its cap or the disk at its floor.
 * Wakes it when the queue has room again, and on failure. */
Syncer *syncer_start(TrailWriter *writer, const ConfigTrail *config, Runner *runner);
/* What is not synced by now is left for trail_writer_revert(). */
void syncer_free(Syncer *syncer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Syncer, syncer_free)

bool syncer_has_room(const Syncer *syncer);
/* Copies the block. */
void syncer_add(Syncer *syncer, const Block *block);
MUST_CHECK bool syncer_check(const Syncer *syncer, GError **error);
