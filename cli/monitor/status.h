/* Asks the hub how the roles stand. */
#pragma once

#include "config/config.h"
#include "proto/message.h"

/* Does not wait for a hub that is not there. */
Pb__Status *status_ask(const Config *config, Pb__StatusRequest *request, GError **error);
