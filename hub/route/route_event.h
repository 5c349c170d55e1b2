/* What routing tells the rest of the hub. */
#pragma once

#include "trail/receiver.h"

typedef enum {
    ROUTE_EVENT_CUT, /* a cut is in force; sent before any spoke can see the cut, and also once at the start */
    ROUTE_EVENT_MARK,
    ROUTE_EVENT_UNFILLED,  /* the list of tables that the row store lacks may have changed */
    ROUTE_EVENT_PAUSED,    /* routing waits for disk space */
    ROUTE_EVENT_FAILED,    /* routing will start again from the last checkpoint */
    ROUTE_EVENT_RECOVERED, /* after a pause or a failure */
} RouteEventKind;

/* Owns its fields. */
typedef struct {
    RouteEventKind kind;
    uint64_t sequence;  /* CUT and MARK */
    uint64_t token;     /* MARK */
    Pb__Cut *cut;       /* CUT */
    GHashTable *trails; /* CUT: from each spoke's name to its Trail */
    char **labels;      /* UNFILLED */
    GError *failure;    /* PAUSED and FAILED */
} RouteEvent;

/* Its functions are called on the routing thread. */
typedef struct {
    /* Takes over the event's fields. */
    void (*notify)(void *context, RouteEvent event);
    /* Subscribes to a snapshot. Returns NULL if capture is not connected. */
    TrailReceiver *(*open_snapshot)(void *context, uint64_t snapshot);
    void *context;
} RouteObserver;
