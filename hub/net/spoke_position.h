/* Whether this hub can serve a spoke from its position. */
#pragma once

#include "hub/state/hub_state.h"

/* Sets `*trail` to a reference to the spoke's trail, or to NULL if the spoke has to wait. Fails if the spoke is ahead
 * of the source. The spoke has been with this hub since `joined_ms`. */
MUST_CHECK bool spoke_position_find_trail(const HubSource *source, const HubSpoke *spoke, const Pb__Subscribe *wanted,
                                          int64_t joined_ms, Trail **trail, GError **error);
