/* Reads the hub's configuration again, for a reload. */
#pragma once

#include "hub/state/hub_state.h"

/* Fails with ERROR_CONFIG for a change that needs a restart. */
Config *reload_file_read(const HubState *hub, GError **error);
