/* The hub's files for one epoch of one source: the inbound trail, the row store, the spokes' trails, and the checkpoint
 * that says how far they are all durable. For one thread; calls block. After a failure, close it and open it again.
 *
 * Opening cuts every trail back to the last checkpoint. Capture has had no later acknowledgement, so it sends the rest
 * again. */
#pragma once

#include "base/latch.h"
#include "config/config.h"
#include "hub/route/checkpoint_store.h"
#include "hub/route/route_event.h"
#include "routing/output/change_counts.h"
#include "trail/block.h"

typedef struct SourceTrails SourceTrails;

/* All borrowed. */
typedef struct {
    const char *source;
    const char *directory; /* the source's; each epoch has a directory below it */
    const ConfigTrail *trail;
    CheckpointStore *store;
    uint64_t epoch;
    ChangeCounts *tally; /* may be NULL */
    RouteObserver observer;
} SourceTrailsOptions;

typedef struct {
    int64_t measured_ms;
    uint64_t inbound_bytes;
    uint64_t row_store_bytes;
} RouteUsage;

/* Starts with empty trails if the checkpoint is of another epoch, or if the trails end before it. */
SourceTrails *source_trails_open(const SourceTrailsOptions *options, GError **error);
void source_trails_close(SourceTrails *trails);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceTrails, source_trails_close)

/* Call this after source_trails_route(). It takes a checkpoint, removes a transaction that came only in part, and sets
 * the position from which capture must send. */
MUST_CHECK bool source_trails_resume(SourceTrails *trails, Position *position, GError **error);
/* Ignores a block that the inbound trail already has. */
MUST_CHECK bool source_trails_receive(SourceTrails *trails, const Block *block, GError **error);
/* Routes every whole transaction received so far. A spoke sees them when its block is full or is flushed. */
MUST_CHECK bool source_trails_route(SourceTrails *trails, Latch *latch, GError **error);
MUST_CHECK bool source_trails_flush(SourceTrails *trails, size_t most_spokes, GError **error);
/* See spoke_trails_unflushed(). */
size_t source_trails_unflushed(const SourceTrails *trails);
/* The last transaction that was routed. */
Position source_trails_position(const SourceTrails *trails);
RouteUsage source_trails_usage(const SourceTrails *trails);
/* Whether the trails must be purged to stay within trail.max_size, or the row store must be committed. */
bool source_trails_needs_checkpoint(const SourceTrails *trails);
/* Makes everything up to source_trails_position() durable, and then purges the trails. */
MUST_CHECK bool source_trails_checkpoint(SourceTrails *trails, GError **error);

/* Whether the disk has more free space than the hub must leave. */
bool source_trails_has_room(const SourceTrails *trails);
/* Purges what the last checkpoint allows, and waits until the disk has room. */
MUST_CHECK bool source_trails_await_room(SourceTrails *trails, Latch *latch, GError **error);
