/* What capture does in place of a session while the operator has paused it: it only reports how much WAL the slot
 * holds, or that it is lost. */
#pragma once

#include "capture/common/context.h"
#include "capture/common/hub_requests.h"
#include "net/agent_runner.h"

/* Ends when it is cancelled. */
bool paused_run(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, GError **error);
