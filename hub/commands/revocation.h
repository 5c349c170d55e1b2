/* The hub's side of `certs revoke` and `retire`. */
#pragma once

#include "hub/state/hub_state.h"

/* Records the revocation, and answers once the other hub has it too, if there is one. */
void revocation_start(HubState *hub, Connection *conn, Pb__Revocation *request);
