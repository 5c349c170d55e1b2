/* The thread that receives one epoch of one source from capture, routes it, and takes checkpoints. After any failure it
 * starts again from the last checkpoint. Call these functions on the event loop's thread. */
#pragma once

#include "hub/route/source_trails.h"
#include "net/connection.h"

typedef struct RouteThread RouteThread;

/* Wakes `news` for each event. Ignores the observer in `options`. Takes over `previous`, the thread of the source's
 * earlier epoch (or NULL), and starts its work when that thread has ended. */
RouteThread *route_thread_start(const SourceTrailsOptions *options, Alarm *news, RouteThread *previous);
void route_thread_free(RouteThread *thread);

/* `conn` is NULL while capture is not connected. */
void route_thread_set_capture(RouteThread *thread, Connection *conn);

typedef struct {
    Position routed;
    uint64_t highest_sequence; /* that it has ever received, even if it has gone back to a checkpoint since */
    int64_t checkpoint_ms;     /* 0 before the first checkpoint, which also measures the sizes */
    uint64_t inbound_bytes;
    uint64_t row_store_bytes;
} RouteProgress;

/* All zero if `thread` is NULL. */
RouteProgress route_thread_progress(RouteThread *thread);

/* The oldest event, or NULL. The queue is short, and the thread waits while it is full. The caller may steal fields. */
RouteEvent *route_thread_next_event(RouteThread *thread);
void route_event_free(RouteEvent *event);
