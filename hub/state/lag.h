/* How far each role is behind its source: the age of the oldest commit that it lacks. No I/O.
 *
 * Commits bear the source's time, which the hub learns from capture's gauges. No other host's clock plays a part. */
#pragma once

#include "proto/position.h"
#include "proto/protocol.pb-c.h"

/* What the hub keeps of capture's reports, beyond their link. Starts zeroed. Times are by the hub's clock. */
typedef struct {
    int64_t skew_us; /* by which the source's clock is ahead */
    int64_t last_skew_us;
    int64_t source_time_us; /* of the last gauges */
    int64_t gauged_us;      /* when those came */
    int64_t read_us;        /* up to when capture is known to have read; 0 until it has streamed */
} LagTiming;

/* What a capture says of its own lag, which holds only while it streams. */
int64_t lag_as_reported(const Pb__Report *report);

/* May be given the same report again. */
void lag_timing_update(LagTiming *timing, const Pb__Report *report, int64_t reported_us);

/* One moment's view of a source. */
typedef struct {
    const LagTiming *timing;
    const Pb__Report *report; /* NULL while capture is away */
    Position routed;
    int64_t uptime_us; /* of the hub */
    int64_t now_us;
} LagView;

int64_t lag_of_capture(const LagView *view);
/* These count only what the role before has, and this one lacks. */
int64_t lag_of_hub(const LagView *view);
int64_t lag_of_spoke(const LagView *view, int64_t pending_us);

/* An age that the last gauges gave, as it is by now. One that is negative, for unknown, stays so. */
int64_t lag_since_gauges(const LagView *view, int64_t then_us);
