/* The hub's side of `trailhub wait` and `trailhub resync`. The hub first asks each ingest to apply all that its feed
 * holds. Then it asks the source's capture for a mark. The wait ends when each spoke has applied those marks and needs
 * no load. `resync` copies what the source has, so it asks no ingest. */
#pragma once

#include "hub/state/hub_state.h"

void hub_wait_start(HubState *hub, Connection *conn, const Pb__Wait *message);
void hub_waits_take_mark(const HubSource *source, uint64_t token, uint64_t sequence);
void hub_waits_review(const HubState *hub);
/* Call this before the source is freed. A command that waits for nothing else fails. */
void hub_waits_forget_source(const HubSource *source);
