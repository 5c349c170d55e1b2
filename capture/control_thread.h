/* Capture's control thread: serves the hub's requests for marks and loads, and watches the catalog. */
#pragma once

#include "capture/cut/cutter.h"

/* The worker has the cutter and its connection to itself, sleeps on the desk's latch, and ends only by failing. */
typedef struct {
    const CutterContext *context;
    Cutter *cutter;
} Control;

bool control_run(void *control, Latch *latch, GError **error);
