/* A hub and its standby in the status report. */
#pragma once

#include "hub/state/hub_state.h"

/* Fills in `status->hubs`, if there is a standby. */
void hubs_status_add(const HubState *hub, Pb__Status *status);
