/* One epoch of one source on the hub's disk: the inbound trail, the router and its row store, the outbound trails, and
 * the checkpoint that ties them together. One thread; blocks. After a failure, close it and open it again.
 *
 * Nothing is trusted that the last checkpoint does not cover: opening cuts every trail back to it, and capture, which
 * has been told of nothing later, sends the rest again. */
#pragma once

#include "base/latch.h"
#include "config/config.h"
#include "hub/route/checkpoint_store.h"
#include "hub/route/route_observer.h"
#include "routing/output/change_counts.h"
#include "trail/block.h"

typedef struct SourceTrails SourceTrails;

/* All borrowed. */
typedef struct {
    const char *source;
    const char *directory; /* the source's own, with one for the epoch below it */
    const ConfigTrail *trail;
    CheckpointStore *store;
    uint64_t epoch;
    ChangeCounts *tally; /* may be NULL */
    RouteObserver observer;
} SourceTrailsOptions;

/* Starts afresh if the checkpoint is of another epoch, or the trails do not reach it. */
SourceTrails *source_trails_open(const SourceTrailsOptions *options, GError **error);
void source_trails_close(SourceTrails *trails);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceTrails, source_trails_close)

/* Once all whole transactions are routed: takes a checkpoint, cuts away one that came only in part, and tells from
 * where capture should send. */
MUST_CHECK bool source_trails_resume(SourceTrails *trails, Position *position, GError **error);
/* Drops a block that the inbound trail already has. */
MUST_CHECK bool source_trails_receive(SourceTrails *trails, const Block *block, GError **error);
/* Routes every whole transaction received so far. Spokes see them as their blocks fill, or after source_trails_flush().
 */
MUST_CHECK bool source_trails_route(SourceTrails *trails, Latch *latch, GError **error);
MUST_CHECK bool source_trails_flush(SourceTrails *trails, size_t most_spokes, GError **error);
/* As spoke_trails_unflushed(). */
size_t source_trails_unflushed(const SourceTrails *trails);
/* The last transaction that was routed. */
Position source_trails_position(const SourceTrails *trails);
uint64_t source_trails_inbound_bytes(const SourceTrails *trails);
uint64_t source_trails_row_store_bytes(const SourceTrails *trails);
/* Whether so much has come that the trails must be purged to stay within their cap, or the row store committed. */
bool source_trails_needs_checkpoint(const SourceTrails *trails);
/* Makes all up to source_trails_position() durable, and purges. */
MUST_CHECK bool source_trails_checkpoint(SourceTrails *trails, GError **error);

/* Whether the disk is above its floor. */
bool source_trails_has_room(const SourceTrails *trails);
/* Purges what the last checkpoint allows, until it is. */
MUST_CHECK bool source_trails_await_room(SourceTrails *trails, Latch *latch, GError **error);
