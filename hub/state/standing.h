/* Whether this hub is the active one or the standby, and how well it could take over. It tells that to each agent that
 * knows two hubs, and those choose by it (net/hub_choice.h). */
#pragma once

#include "hub/state/hub_state.h"

/* Whether the source's capture has chosen this hub; in a plain migration, its ingest. A single hub is always active. */
bool hub_source_is_active(const HubSource *source);
/* Whether it is active for any source. */
bool hub_is_active(const HubState *hub);
/* Whether it has routed all that capture had when it connected, or chose this hub. Until then, its last cut may be
 * older than one that the other hub has asked for. True of a single hub. */
bool hub_source_has_caught_up(const HubSource *source);
Pb__Readiness hub_source_readiness(const HubSource *source);
/* As spokes and ingests are told. */
Pb__Standing hub_standing(const HubState *hub);

/* Borrows the connection until it is removed. Fails if that agent has too many. */
MUST_CHECK bool standing_add_agent(HubState *hub, Connection *conn, GError **error);
/* Does nothing if it was not added. */
void standing_remove_agent(HubState *hub, Connection *conn);
/* Tells the agents what has changed. Returns the milliseconds until it must be called again, or WAIT_FOREVER. */
int64_t standing_review(HubState *hub);
