/* Applies a source's open discards again, in order, for `trailhub discards --retry`. */
#pragma once

#include "spoke/table_states.h"
#include "target/apply/discarder.h"

/* Call between transactions; it commits. A discard that is refused again stays open. One whose table has changed since
 * is overtaken. Counts the outcomes in `reply`. */
MUST_CHECK bool discard_retry_run(TableStates *states, Applier *applier, Discarder *discarder,
                                  const Pb__AgentRequest *request, Pb__Reply *reply, GError **error);
