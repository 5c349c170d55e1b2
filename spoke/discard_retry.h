/* Applies a source's open discards again, in their order. */
#pragma once

#include "proto/protocol.pb-c.h"
#include "spoke/table_states.h"
#include "target/apply/discarder.h"

/* Between transactions; commits. One that is refused again stays open. One whose table has changed since is marked as
 * overtaken. Counts the outcomes in `reply`. */
MUST_CHECK bool discard_retry_run(TableStates *states, Applier *applier, Discarder *discarder,
                                  const Pb__AgentRequest *inquiry, Pb__Reply *reply, GError **error);
