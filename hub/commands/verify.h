/* An operator's `verify`: a course for each source. A spoke that is offline or stopped is named, and holds no other up.
 * Audits take turns. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct HubVerify HubVerify;

/* Answers over `link`, which it borrows. */
HubVerify *hub_verify_new(HubState *hub, Connection *conn, const Pb__Verify *request);
void hub_verify_free(HubVerify *audit);

void hub_verifies_take_comparison(const HubState *hub, const HubSpoke *spoke, Pb__Comparison *comparison);
void hub_verifies_review(const HubState *hub);
