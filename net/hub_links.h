/* An agent's connections to each hub of the configuration, and its choice of one (net/hub_choice.h). With a single hub,
 * that is chosen whenever it is connected. Runs on the loop's thread. The arguments are as for dialer_new(). */
#pragma once

#include "config/config.h"
#include "net/connection.h"

typedef struct HubLinks HubLinks;

/* For a spoke or an ingest. The handlers see only the connection to the chosen hub. `closed` is also called when the
 * agent leaves that hub for the other, and after each try while no hub can be reached. */
HubLinks *hub_links_new(Loop *loop, const Config *config, const Identity *identity, const ConnectionHandlers *handlers,
                        void *context);

/* A hub has become the active one, or has ceased to be. That happens between `opened` and `closed`. */
typedef void (*ChoiceHandler)(void *context, bool is_chosen);

/* For a capture. The handlers see every connection, with the entry of `contexts` that belongs to its hub. */
HubLinks *hub_links_new_for_capture(Loop *loop, const Config *config, const Identity *identity,
                                    const ConnectionHandlers *handlers, ChoiceHandler on_choice, void *const *contexts);
void hub_links_free(HubLinks *links);
