/* Which of two hubs answers the operator's commands, and reports on the agents. */
#pragma once

#include "hub/state/hub_state.h"

/* A single hub is always active. */
Pb__HubDuty hub_duty(const HubState *hub);
/* How many spokes and ingests work through this hub. */
unsigned hub_count_agents(const HubState *hub);
/* Why the hub could not take over that source just now, or an empty text. */
const char *hub_source_unreadiness(const HubSource *source);
/* For a command that needs the active hub. Fails on a standby, and names the other hub. */
MUST_CHECK bool hub_check_duty(const HubState *hub, GError **error);
