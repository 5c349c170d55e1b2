/* Collects the state of every role, for `status`, `stats`, the metrics and the dashboard. */
#pragma once

#include "hub/state/hub_state.h"

/* Every Pb__AgentStatus has a `report` and a `stage`. A source's also has `hub`, and a spoke's has `total`. */
Pb__Status *status_make(const HubState *hub, const Pb__StatusRequest *request);
/* The same without the counts for each table, and without row values in any error. */
Pb__Status *status_make_public(const HubState *hub);
