/* The hub's side of `trailhub verify`. One runs at a time. A spoke that is offline or stopped is reported, and does not
 * delay the others. */
#pragma once

#include "hub/state/hub_state.h"

void hub_verify_start(HubState *hub, Connection *conn, const Pb__Verify *message);
void hub_verifies_take_comparison(const HubState *hub, const HubSpoke *spoke, Pb__Comparison *comparison);
void hub_verifies_review(const HubState *hub);
/* Call this before the source is freed. The other sources are still compared. */
void hub_verifies_forget_source(const HubSource *source);
