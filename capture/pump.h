/* Capture's main loop: reads the stream into the trail, puts cuts in their places, and acknowledges what is synced. */
#pragma once

#include "base/worker.h"
#include "capture/gate.h"
#include "capture/stream.h"
#include "proto/runner.h"
#include "trail/writer.h"

/* All borrowed. */
typedef struct {
    const CaptureSite *site;
    Runner *runner;
    Stream *stream; /* started at `start` */
    Gate *gate;
    const Worker *control;
    TrailWriter *writer;
    Position start;
    uint64_t server_lsn; /* where the log ended then */
    int64_t server_time_us;
} PumpContext;

/* Takes over `cut`, the trail's last, which is NULL in a new epoch. Ends only by failing, for itself or for the control
 * thread. */
bool pump_run(const PumpContext *context, Pb__Cut *cut, GError **error);
