/* A session is one connection to the source: it checks that the slot continues the trail, and then runs the threads. */
#pragma once

#include "capture/common/context.h"
#include "capture/common/hub_requests.h"
#include "net/agent_runner.h"
#include "trail/writer.h"

/* Continues from what `writer` has synced, until it fails. Returns true at once if `prepare --reset` or pg_upgrade has
 * ended the trail's epoch. */
bool capture_session(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, TrailWriter *writer,
                     GError **error);
