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

/* `link` is NULL while capture is not connected. */
void route_thread_set_link(RouteThread *thread, Connection *conn);
Position route_thread_position(RouteThread *thread);

/* Measured at the last checkpoint. All zero before the first. */
RouteUsage route_thread_usage(RouteThread *thread);

/* The highest sequence that it has ever received, even if it has gone back to a checkpoint since. */
uint64_t route_thread_highest_sequence(RouteThread *thread);

/* The oldest event, or NULL. The queue is short, and the thread waits while it is full. The caller may steal fields. */
RouteEvent *route_thread_next_event(RouteThread *thread);
void route_event_free(RouteEvent *event);
