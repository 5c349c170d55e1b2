/* What capture does in place of a session while the operator has paused it: it only reports how much WAL the slot
 * holds, or that it is lost. */
#pragma once

#include "capture/desk.h"
#include "capture/site.h"
#include "proto/runner.h"

/* Ends when it is cancelled. */
bool vigil_keep(const CaptureSite *site, Runner *runner, Desk *desk, GError **error);
