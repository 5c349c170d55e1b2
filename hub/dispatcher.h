/* Takes a junction's inbound trail through the router, block by block: makes a router for each cut, fills the row store
 * at one that seeds, and passes gaps on. It makes nothing durable. Private to hub/junction.c. */
#pragma once

#include "hub/observer.h"
#include "hub/outbound.h"
#include "routing/tally.h"
#include "trail/row_store.h"
#include "trail/trail.h"

typedef struct Dispatcher Dispatcher;

/* All borrowed. */
typedef struct {
    Trail *inbound;
    Outbound *outbound;
    RowStore *rows;
    Tally *tally; /* may be NULL */
    JunctionObserver observer;
    /* Called before whatever may take much of the disk. */
    bool (*await_room)(void *context, Latch *latch, GError **error);
    void *context;
} DispatcherOptions;

/* All up to `routed` is in the outbound trails and the row store already. */
Dispatcher *dispatcher_new(const DispatcherOptions *options, const Position *routed);
void dispatcher_free(Dispatcher *dispatcher);

/* Routes up to the inbound trail's readable end. After a failure, free it. */
MUST_CHECK bool dispatcher_run(Dispatcher *dispatcher, Latch *latch, GError **error);
/* The last transaction that was routed. */
Position dispatcher_position(const Dispatcher *dispatcher);
/* The sequence of the last cut at which it has seeded; 0 for none. */
uint64_t dispatcher_last_seed(const Dispatcher *dispatcher);
