/* One unbroken reading of the source: connects, makes sure that the slot continues the trail, and runs the threads. */
#pragma once

#include "capture/desk.h"
#include "capture/site.h"
#include "proto/runner.h"
#include "trail/writer.h"

/* Goes on from what `writer` has synced. Ends by failing, or returns true at once if `prepare --reset` has ended the
 * trail's epoch. */
bool capture_session(const CaptureSite *site, Runner *runner, Desk *desk, TrailWriter *writer, GError **error);
