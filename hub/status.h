/* The state, position and lag of every source and spoke. */
#pragma once

#include "hub/estate.h"
#include "hub/warden.h"

Pb__Status *status_make(const Estate *estate, Warden *warden, const Pb__StatusRequest *request);
