/* The thread that takes one epoch of one source from its capture and drives its junction. It starts over from the
 * checkpoint after any failure. These functions are for the loop's thread. */
#pragma once

#include "hub/route/source_trails.h"
#include "net/connection.h"

typedef struct RouteThread RouteThread;

typedef enum {
    ROUTE_EVENT_CUT,
    ROUTE_EVENT_MARK,
    ROUTE_EVENT_UNFILLED,
    ROUTE_EVENT_PAUSED,
    ROUTE_EVENT_FAILED,
    ROUTE_EVENT_RECOVERED,
} RouteEventKind;

typedef struct {
    RouteEventKind kind;
    uint64_t sequence;  /* cut and mark */
    uint64_t token;     /* mark */
    Pb__Cut *cut;       /* cut */
    GHashTable *trails; /* cut: from each spoke's name to its Trail */
    char **labels;      /* unseeded */
    GError *failure;    /* paused and failed */
} RouteEvent;

/* Wakes `news` for each event. The options' observer is not used. Takes over `previous`, the source's intake for an
 * earlier epoch or NULL, and begins once that has ended. */
RouteThread *route_thread_start(const SourceTrailsOptions *options, Alarm *news, RouteThread *previous);
void route_thread_free(RouteThread *thread);

/* The link to capture, or NULL. */
void route_thread_set_link(RouteThread *thread, Connection *conn);
Position route_thread_position(RouteThread *thread);

/* As of its last checkpoint; all zero before the first. */
typedef struct {
    int64_t checkpoint_ms;
    uint64_t inbound_bytes;
    uint64_t row_store_bytes;
} RouteUsage;

RouteUsage route_thread_usage(RouteThread *thread);

/* That it has ever had, even if it has since started over. */
uint64_t route_thread_highest_sequence(RouteThread *thread);

/* The oldest, or NULL. Only a few are kept: the thread waits for them to be taken. The caller may steal its fields. */
RouteEvent *route_thread_next_event(RouteThread *thread);
void route_event_free(RouteEvent *event);
