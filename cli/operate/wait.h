#pragma once

#include "cli/common/command.h"
#include "proto/protocol.pb-c.h"

/* Sends the request to the hub, and blocks until it succeeds, fails or times out. */
MUST_CHECK bool wait_for_verdict(const Invocation *invocation, Pb__Wait *request, GError **error);
