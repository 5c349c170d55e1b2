/* Capture's control thread: serves the hub's requests for marks and cuts, polls the catalog, and reports the gauges. */
#pragma once

#include "capture/cut/cutter.h"

/* A ThreadMain, for the latch of the hub's requests. Only this thread may use the Cutter and its connection. It ends
 * only by failing. */
bool control_run(void *cutter, Latch *latch, GError **error);
