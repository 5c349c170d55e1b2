/* One epoch of one source on the hub's disk: the inbound trail, the router and its row store, the outbound trails, and
 * the checkpoint that ties them together. One thread; blocks. After a failure, close it and open it again.
 *
 * Nothing is trusted that the last checkpoint does not cover: opening cuts every trail back to it, and capture, which
 * has been told of nothing later, sends the rest again. */
#pragma once

#include "base/latch.h"
#include "config/config.h"
#include "hub/observer.h"
#include "hub/store.h"
#include "routing/tally.h"
#include "trail/block.h"

typedef struct Junction Junction;

/* All borrowed. */
typedef struct {
    const char *source;
    const char *directory; /* the source's own, with one for the epoch below it */
    const ConfigTrail *trail;
    Store *store;
    uint64_t epoch;
    Tally *tally; /* may be NULL */
    JunctionObserver observer;
} JunctionOptions;

/* Starts afresh if the checkpoint is of another epoch, or the trails do not reach it. */
Junction *junction_open(const JunctionOptions *options, GError **error);
void junction_close(Junction *junction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Junction, junction_close)

/* Once all whole transactions are routed: takes a checkpoint, cuts away one that came only in part, and tells from
 * where capture should send. */
MUST_CHECK bool junction_resume(Junction *junction, Position *position, GError **error);
/* Drops a block that the inbound trail already has. */
MUST_CHECK bool junction_receive(Junction *junction, const Block *block, GError **error);
/* Routes every whole transaction received so far. Spokes see them as their blocks fill, or after junction_flush(). */
MUST_CHECK bool junction_route(Junction *junction, Latch *latch, GError **error);
MUST_CHECK bool junction_flush(Junction *junction, size_t most_spokes, GError **error);
/* As outbound_unflushed(). */
size_t junction_unflushed(const Junction *junction);
/* The last transaction that was routed. */
Position junction_position(const Junction *junction);
uint64_t junction_inbound_bytes(const Junction *junction);
uint64_t junction_row_store_bytes(const Junction *junction);
/* Whether so much has come that the trails must be purged to stay within their cap, or the row store committed. */
bool junction_needs_checkpoint(const Junction *junction);
/* Makes all up to junction_position() durable, and purges. */
MUST_CHECK bool junction_checkpoint(Junction *junction, GError **error);

/* Whether the disk is above its floor. */
bool junction_has_room(const Junction *junction);
/* Purges what the last checkpoint allows, until it is. */
MUST_CHECK bool junction_await_room(Junction *junction, Latch *latch, GError **error);
