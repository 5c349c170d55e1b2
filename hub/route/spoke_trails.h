/* One source's trails to its spokes. They are derived from the inbound trail, so readers may see what is not synced:
 * after a crash they are cut back to the checkpoint and written again with the same transactions. One thread; blocks.
 */
#pragma once

#include "config/config.h"
#include "proto/protocol.pb-c.h"
#include "trail/block_builder.h"

typedef struct SpokeTrails SpokeTrails;

/* Opens the trails that the checkpoint lists, at their ends there, and removes any others. Borrows `press`. */
SpokeTrails *spoke_trails_open(const char *directory, const ConfigTrail *config, BlockEncoder *encoder,
                               const Pb__Checkpoint *checkpoint, GError **error);
void spoke_trails_close(SpokeTrails *outbound);

/* Makes the plan's spokes the ones that are served; a new one's trail begins after `sequence`. Returns their packers,
 * in the plan's order, valid until the next call. */
BlockBuilder *const *spoke_trails_serve(SpokeTrails *outbound, const Pb__Plan *plan, uint64_t sequence, GError **error);
/* A table from each served spoke's name to its Trail, which owns both. */
GHashTable *spoke_trails_by_name(const SpokeTrails *outbound);

/* How many spokes a flush would give a block. */
size_t spoke_trails_unflushed(const SpokeTrails *outbound);
/* Lets at most so many of those see every whole transaction. */
MUST_CHECK bool spoke_trails_flush(SpokeTrails *outbound, size_t most, GError **error);
/* Tells every spoke that some of what lies up to `position` is missing. */
MUST_CHECK bool spoke_trails_gap(SpokeTrails *outbound, const Position *position, GError **error);
/* Between transactions: flushes, syncs, and adds the trails' ends to `checkpoint`. */
MUST_CHECK bool spoke_trails_sync(SpokeTrails *outbound, Pb__Checkpoint *checkpoint, GError **error);
/* Once that checkpoint is durable: removes the trails that it does not list. */
MUST_CHECK bool spoke_trails_drop_unserved(SpokeTrails *outbound, GError **error);
/* As spoke_retention_purge(). */
MUST_CHECK bool spoke_trails_purge(SpokeTrails *outbound, GError **error);

/* The size of a block at which the packers of this many spokes together stay within the hub's memory. */
size_t spoke_trails_block_bytes(size_t spoke_count);
