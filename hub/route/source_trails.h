/* The hub's files for one epoch of one source: the inbound trail, the row store, the spokes' trails, and the checkpoint
 * that says how far they are all durable. For one thread; calls block. After a failure, close it and open it again.
 *
 * Opening cuts every trail back to the last checkpoint. Capture has had no later acknowledgement, so it sends the rest
 * again. */
#pragma once

#include "base/latch.h"
#include "hub/route/block_router.h"
#include "hub/route/checkpoint_store.h"
#include "trail/writer.h"

/* All borrowed. */
typedef struct {
    const char *source;
    const char *directory; /* the source's; each epoch has a directory below it */
    const ConfigTrail *trail;
    CheckpointStore *store;
    uint64_t epoch;
    ChangeCounts *counts; /* may be NULL */
    RouteObserver observer;
} SourceTrailsOptions;

typedef struct {
    SourceTrailsOptions options;
    Pb__Checkpoint *checkpoint;
    uint64_t received_bytes; /* since the checkpoint */
    TrailWriter *inbound;
    RowStore *rows;
    SpokeTrails *outbound; /* the owner flushes them */
    BlockRouter *blocks;   /* the owner runs it */
} SourceTrails;

/* Starts with empty trails if the checkpoint is of another epoch, or if the trails end before it. */
SourceTrails *source_trails_open(const SourceTrailsOptions *options, GError **error);
void source_trails_close(SourceTrails *trails);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceTrails, source_trails_close)

/* Call this after block_router_run(). It takes a checkpoint, removes a transaction that came only in part, and sets
 * the position from which capture must send. */
MUST_CHECK bool source_trails_resume(SourceTrails *trails, Position *position, GError **error);
/* Ignores a block that the inbound trail already has. */
MUST_CHECK bool source_trails_receive(SourceTrails *trails, const Block *block, GError **error);
/* Whether the trails must be purged to stay within trail.max_size, or the row store must be committed. */
bool source_trails_needs_checkpoint(const SourceTrails *trails);
/* Makes everything that has been routed durable, and then purges the trails. */
MUST_CHECK bool source_trails_checkpoint(SourceTrails *trails, GError **error);

/* Whether the disk has more free space than the hub must leave. */
bool source_trails_has_room(const SourceTrails *trails);
/* Purges what the last checkpoint allows, and waits until the disk has room. */
MUST_CHECK bool source_trails_await_room(SourceTrails *trails, Latch *latch, GError **error);
