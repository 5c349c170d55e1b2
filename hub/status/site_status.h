/* What a site may see of the status, with its own certificate. */
#pragma once

#include "hub/state/hub_state.h"

/* It has that spoke, and of each source only what delays the spoke's changes. It is built field by field, so a new
 * field of a source's status stays on the hub until it is added here. Fails if the hub has no such spoke. */
Pb__Status *site_status_make(const HubState *hub, const Identity *site, GError **error);
