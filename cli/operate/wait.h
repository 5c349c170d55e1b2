#pragma once

#include "cli/common/command.h"
#include "proto/protocol.pb-c.h"

/* Sends the hub the request, and fails with its verdict. */
MUST_CHECK bool wait_for_verdict(const Invocation *invocation, Pb__Wait *request, GError **error);
