/* Capture's main loop: reads the stream into the trail, puts each cut in its place, and acknowledges what is synced. */
#pragma once

#include "base/thread.h"
#include "capture/cut/cut_queue.h"
#include "capture/ddl/current_plan.h"
#include "capture/stream/stream.h"
#include "net/agent_runner.h"
#include "trail/writer.h"

/* All borrowed. */
typedef struct {
    const CaptureContext *capture;
    Runner *runner;
    Stream *stream; /* started at `start` */
    CutQueue *cut_queue;
    CurrentPlan *current_plan;
    const Thread *control;
    TrailWriter *writer;
    Position start;
    uint64_t server_lsn; /* where the log ended then */
    int64_t server_time_us;
} StreamLoopContext;

/* Ends only when it or the control thread fails. */
bool stream_loop_run(const StreamLoopContext *context, GError **error);
