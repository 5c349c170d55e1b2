/* How every role stands, for `status`, `stats`, the metrics and the dashboard. */
#pragma once

#include "hub/state/hub_state.h"

/* Each feed has its report and its stage; a source also the hub's stage, and a spoke's feed its total. */
Pb__Status *status_make(const HubState *hub, const Pb__StatusRequest *request);
/* The same without tables' counts, and with no value of a row in any error. */
Pb__Status *status_make_public(const HubState *hub);
