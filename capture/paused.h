/* What capture does instead of a session while the operator has paused it. It only reports how much WAL the slot holds,
 * or that the slot is lost. */
#pragma once

#include "capture/common/context.h"
#include "capture/common/hub_requests.h"
#include "net/agent_runner.h"

/* Ends when it is cancelled. */
bool paused_run(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, GError **error);
