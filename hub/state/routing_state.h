/* What the event loop knows of one source's routing. Only routing_state.c writes it. */
#pragma once

#include "hub/route/route_thread.h"
#include "trail/trail.h"

typedef struct {
    uint64_t epoch;      /* 0 until capture has reported one */
    RouteThread *thread; /* NULL until then */
    Pb__Cut *cut;        /* the last that was routed, or NULL */
    uint64_t cut_sequence;
    uint64_t complete_after; /* as in Pb__Checkpoint */
    GHashTable *trails;      /* from a spoke's name to its Trail; NULL before the first cut and after a failure */
    char **unfilled;         /* the labels of the tables that the row store lacks, or NULL */
    GError *failure;         /* why routing is paused or stopped, or NULL */
    int64_t failed_ms;       /* since when */
    int64_t next_try_ms;     /* 0 while it only waits for disk space */
    bool failed_again;       /* starting again did not help */
} RoutingState;

/* Forgets the earlier epoch, and starts the thread for `options->epoch`. */
void routing_state_begin_epoch(RoutingState *routing, const SourceTrailsOptions *options, Alarm *news);
/* Waits for the thread to end. */
void routing_state_clear(RoutingState *routing);

/* Steals what it needs from the event. `source` is the name for the log. */
void routing_state_take_event(RoutingState *routing, const char *source, RouteEvent *event);

bool routing_state_lacks_rows(const RoutingState *routing);
/* Borrowed. NULL if the spoke has no trail just now. */
Trail *routing_state_trail(const RoutingState *routing, const char *spoke);
/* Why the first table that cannot be replicated cannot be, or NULL if all can. */
const char *routing_state_table_problem(const RoutingState *routing);
