/* The hub's side of `seed create`. It requests snapshots of all the spoke's tables, one after another, and sends the
 * spoke's spools to the operator. The hub need not remember a seed: its cuts say so in the spoke's trail. */
#pragma once

#include "hub/state/hub_state.h"

void hub_seed_start(HubState *hub, Connection *conn, const Pb__SeedRequest *message);
void hub_seeds_review(const HubState *hub);
/* Call after snapshots_take_cut(). */
void hub_seeds_take_cut(const HubSource *source);

/* Whether the command runs over that connection. If so, it takes the operator's further frames. */
bool hub_seed_uses(const HubState *hub, const Connection *conn);
MUST_CHECK bool hub_seed_take(const HubState *hub, const Connection *conn, const Pb__Frame *frame, GError **error);
/* Call when an operator's connection has drained. */
void hub_seed_pump(const HubState *hub, const Connection *conn);
