/* Passes the inbound trail through the router, block by block. It makes a new router at each cut, fills the row store
 * from a snapshot, and passes gaps on to the spokes. It makes nothing durable. Only source_trails.c uses it. */
#pragma once

#include "hub/route/route_event.h"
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
    /* Called before work that may need much disk space. */
    bool (*await_room)(void *context, Latch *latch, GError **error);
    void *context;
} BlockRouterOptions;

/* Everything up to `routed` is already in the spokes' trails and the row store. */
BlockRouter *block_router_new(const BlockRouterOptions *options, const Position *routed);
void block_router_free(BlockRouter *router);

/* Routes up to the inbound trail's readable end. After a failure, free it. */
MUST_CHECK bool block_router_run(BlockRouter *router, Latch *latch, GError **error);
/* The last transaction that was routed. */
Position block_router_position(const BlockRouter *router);
/* The sequence of the last cut at which it filled the row store, or 0. */
uint64_t block_router_last_fill(const BlockRouter *router);
