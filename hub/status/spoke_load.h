/* The progress of a spoke that is shown as loading. */
#pragma once

#include "hub/state/hub_state.h"

/* NULL unless subscriber_is_loading(), and the operator has not paused it. */
Pb__LoadProgress *spoke_load_new(const HubSource *source, const HubSpoke *spoke);
