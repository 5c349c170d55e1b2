/* The hub's side of `explain`: it asks the spokes for the hashes of a table's rows, and counts those that match.
 *
 * Nothing that a spoke is sent depends on the values that are sought, or on whether its rows match. So the hub asks
 * every spoke in the same way, and does not stop one when it has found the row. */
#pragma once

#include "hub/state/hub_state.h"

void row_search_start(HubState *hub, Connection *conn, const Pb__RowSearch *message);
void row_searches_take_hashes(const HubState *hub, const Connection *agent, const Pb__RowHashes *hashes);
void row_searches_lose_agent(const HubState *hub, const Connection *agent);
