/* One source's trails to its spokes. For one thread; calls block.
 *
 * Spokes may read data that is not synced yet. That is safe: after a crash the trails are cut back to the checkpoint,
 * and routing writes the same transactions again. */
#pragma once

#include "config/config.h"
#include "proto/protocol.pb-c.h"
#include "trail/block_builder.h"
#include "trail/writer.h"

typedef struct {
    char *spoke;
    TrailWriter *writer;
    BlockBuilder builder;
    bool is_served;      /* the last cut lists the spoke */
    bool may_exceed_cap; /* the spoke is loading or catching up after a load, or may have been at the hub's start */
    int64_t active_ms;   /* when the spoke last loaded, read, or was up to date */
} SpokeTrail;

typedef struct {
    char *directory;
    const ConfigTrail *config;
    BlockEncoder encoder;
    GPtrArray *trails; /* owns each SpokeTrail */
    GHashTable *by_spoke;
    GPtrArray *builders;
} SpokeTrails;

/* Opens the trails that the checkpoint lists, cuts them back to it, and removes all others. */
SpokeTrails *spoke_trails_open(const char *directory, const ConfigTrail *config, const Pb__Checkpoint *checkpoint,
                               GError **error);
void spoke_trails_close(SpokeTrails *outbound);

/* Serves exactly the plan's spokes from now on. A new spoke's trail begins after `sequence`. Returns their block
 * builders in the plan's order, valid until the next call. */
BlockBuilder *const *spoke_trails_serve(SpokeTrails *outbound, const Pb__Plan *plan, uint64_t sequence, GError **error);
/* Returns a new hash table from each served spoke's name to a reference to its Trail. */
GHashTable *spoke_trails_by_name(const SpokeTrails *outbound);

/* How many spokes have whole transactions that they cannot see yet. */
size_t spoke_trails_unflushed(const SpokeTrails *outbound);
/* Makes those transactions visible, for at most `most` spokes. */
MUST_CHECK bool spoke_trails_flush(SpokeTrails *outbound, size_t most, GError **error);
/* Tells every spoke that some changes up to `position` are missing. */
MUST_CHECK bool spoke_trails_gap(SpokeTrails *outbound, const Position *position, GError **error);
/* Call this between transactions. It flushes, syncs, and adds each trail's end to `checkpoint`. */
MUST_CHECK bool spoke_trails_sync(SpokeTrails *outbound, Pb__Checkpoint *checkpoint, GError **error);
/* Call this when that checkpoint is durable. It removes the trails that the checkpoint does not list. */
MUST_CHECK bool spoke_trails_drop_unserved(SpokeTrails *outbound, GError **error);

/* The block size that bounds the memory of this many block builders. */
size_t spoke_trails_block_bytes(size_t spoke_count);
