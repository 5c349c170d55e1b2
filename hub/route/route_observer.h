/* What a junction tells its owner, and asks of it, on the thread that routes. */
#pragma once

#include "trail/receiver.h"

typedef struct {
    /* A cut is in force: told before any spoke can see it, and once at opening. Takes over the table of trails, which
     * is as from spoke_trails_by_name(). */
    void (*cut)(void *context, const Pb__Cut *cut, uint64_t sequence, GHashTable *trails);
    void (*mark)(void *context, uint64_t token, uint64_t sequence);
    /* Told again and again why it waits for room, and at last NULL. */
    void (*pause)(void *context, const GError *cause);
    /* Takes over the labels of the tables that the row store lacks, whenever those may have changed. */
    void (*unfilled)(void *context, char **labels);
    /* Subscribes to a snapshot of capture's, or gives NULL. */
    TrailReceiver *(*open_snapshot)(void *context, uint64_t snapshot);
    void *context;
} RouteObserver;
