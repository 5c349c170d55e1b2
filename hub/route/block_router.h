/* Takes a junction's inbound trail through the router, block by block: makes a router for each cut, fills the row store
 * at one that seeds, and passes gaps on. It makes nothing durable. Private to hub/route/source_trails.c. */
#pragma once

#include "hub/route/route_observer.h"
#include "hub/route/spoke_trails.h"
#include "routing/output/change_counts.h"
#include "store/row_store.h"
#include "trail/trail.h"

typedef struct BlockRouter BlockRouter;

/* All borrowed. */
typedef struct {
    Trail *inbound;
    SpokeTrails *outbound;
    RowStore *rows;
    ChangeCounts *tally; /* may be NULL */
    RouteObserver observer;
    /* Called before whatever may take much of the disk. */
    bool (*await_room)(void *context, Latch *latch, GError **error);
    void *context;
} BlockRouterOptions;

/* All up to `routed` is in the outbound trails and the row store already. */
BlockRouter *block_router_new(const BlockRouterOptions *options, const Position *routed);
void block_router_free(BlockRouter *dispatcher);

/* Routes up to the inbound trail's readable end. After a failure, free it. */
MUST_CHECK bool block_router_run(BlockRouter *dispatcher, Latch *latch, GError **error);
/* The last transaction that was routed. */
Position block_router_position(const BlockRouter *dispatcher);
/* The sequence of the last cut at which it has seeded; 0 for none. */
uint64_t block_router_last_fill(const BlockRouter *dispatcher);
