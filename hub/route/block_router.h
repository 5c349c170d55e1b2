/* Passes the inbound trail through the router, block by block. It makes a new router at each cut, fills the row store
 * from a snapshot, and passes gaps on to the spokes. It makes nothing durable. Only source_trails.c uses it. */
#pragma once

#include "hub/route/spoke_trails.h"
#include "routing/output/change_counts.h"
#include "store/row_store.h"
#include "trail/snapshot_stream.h"
#include "trail/trail.h"

/* What routing tells the rest of the hub. */
typedef enum {
    ROUTE_EVENT_CUT, /* a cut is in force; sent before any spoke can see the cut, and also once at the start */
    ROUTE_EVENT_MARK,
    ROUTE_EVENT_GAP,       /* capture no longer had some of its trail */
    ROUTE_EVENT_UNFILLED,  /* the list of tables that the row store lacks may have changed */
    ROUTE_EVENT_PAUSED,    /* routing waits for disk space */
    ROUTE_EVENT_FAILED,    /* routing will start again from the last checkpoint */
    ROUTE_EVENT_RECOVERED, /* after a pause or a failure */
} RouteEventKind;

/* Owns its fields. */
typedef struct {
    RouteEventKind kind;
    uint64_t sequence;   /* CUT and MARK; for UNFILLED, block_router_complete_after() */
    uint64_t token;      /* MARK */
    Pb__Cut *cut;        /* CUT */
    GHashTable *trails;  /* CUT: from each spoke's name to its Trail */
    char **labels;       /* UNFILLED */
    GError *failure;     /* PAUSED and FAILED */
    int64_t next_try_ms; /* FAILED */
} RouteEvent;

/* Its functions are called on the routing thread. */
typedef struct {
    /* Takes over the event's fields. */
    void (*notify)(void *context, RouteEvent event);
    /* Subscribes to a snapshot. Returns NULL if capture is not connected. */
    SnapshotStream *(*open_snapshot)(void *context, uint64_t snapshot);
    void *context;
} RouteObserver;

typedef struct BlockRouter BlockRouter;

/* All borrowed. */
typedef struct {
    Trail *inbound;
    SpokeTrails *outbound;
    RowStore *rows;
    ChangeCounts *counts; /* may be NULL */
    RouteObserver observer;
    /* Called before work that may need much disk space. */
    bool (*await_room)(void *context, Latch *latch, GError **error);
    void *context;
} BlockRouterOptions;

/* Everything up to the checkpoint is already in the spokes' trails and the row store. */
BlockRouter *block_router_new(const BlockRouterOptions *options, const Pb__Checkpoint *checkpoint);
void block_router_free(BlockRouter *blocks);

/* Routes every whole transaction of the inbound trail. A spoke sees them when its block is full or is flushed. After a
 * failure, free it. */
MUST_CHECK bool block_router_run(BlockRouter *blocks, Latch *latch, GError **error);
/* The last transaction that was routed. */
Position block_router_position(const BlockRouter *blocks);
/* As in Pb__Checkpoint. A table that the row store lacks now does not count. */
uint64_t block_router_complete_after(const BlockRouter *blocks);
/* The sequence of the last cut at which it filled the row store, or 0. */
uint64_t block_router_last_fill(const BlockRouter *blocks);
