/* One unbroken reading of the source: connects, makes sure that the slot continues the trail, and runs the threads. */
#pragma once

#include "capture/common/context.h"
#include "capture/common/hub_requests.h"
#include "net/agent_runner.h"
#include "trail/writer.h"

/* Goes on from what `writer` has synced. Ends by failing, or returns true at once if `prepare --reset` has ended the
 * trail's epoch. */
bool capture_session(const CaptureContext *capture, Runner *runner, HubRequests *hub_requests, TrailWriter *writer,
                     GError **error);
