/* Connects a command to the active one of two hubs. It dials both at once, so a dead or frozen hub costs no time. While
 * neither is active, it takes the one that has the agents. Runs on the loop's thread. */
#pragma once

#include "config/config.h"
#include "net/connection.h"

typedef struct HubFinder HubFinder;

typedef enum {
    FINDER_STAYS,   /* with the hub that it has chosen, until that connection closes */
    FINDER_FOLLOWS, /* closes that connection when the other hub becomes active, and opens again there */
} FinderMode;

/* The handlers are called as a dialer calls them, but only for the chosen hub. `closed` is also called whenever both
 * hubs have failed, with both causes. */
HubFinder *hub_finder_new(Loop *loop, const Config *config, const Identity *identity, FinderMode mode,
                          const ConnectionHandlers *handlers, void *context);
void hub_finder_free(HubFinder *finder);

/* Adds the cause at another hub to `*causes`, which may be NULL. The result is ERROR_RETRY only if all are. */
void hub_finder_add_cause(GError **causes, const GError *cause);
