/* The end of a reload with two hubs: waits until the other hub has followed. */
#pragma once

#include "hub/state/hub_state.h"

/* Call this when this hub has adopted the configuration. Answers the operator on `conn`, which is NULL for a signal. */
void reload_other_start(HubState *hub, Connection *conn);
void reload_other_review(HubState *hub);
