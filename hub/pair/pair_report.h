/* What the hubs tell each other every second: which is active, and how far each spoke has come. */
#pragma once

#include "hub/state/hub_state.h"

Pb__HubReport *pair_report_make(const HubState *hub, uint64_t config_digest);
/* Acknowledges in each spoke's trail what the spoke has acknowledged to the other hub. Otherwise a standby could purge
 * nothing. */
void pair_report_apply(const HubState *hub, const Pb__HubReport *report);
