/* How far each role is behind its source: the age of the oldest commit that it lacks. No I/O.
 *
 * Commit times are by the source's clock, which the hub learns from capture's gauges. No other host's clock is used. */
#pragma once

#include "proto/position.h"
#include "proto/protocol.pb-c.h"

#include <stdbool.h>

/* What the hub remembers of capture's reports, also after it disconnects. Starts as zero. Times are by the hub's
 * clock. */
typedef struct {
    int64_t skew_us; /* how far the source's clock is ahead */
    int64_t last_skew_us;
    int64_t source_time_us; /* the source's own time in the last gauges */
    int64_t gauged_us;      /* when the last gauges came */
    int64_t read_us;        /* capture has read everything up to this time; 0 until it has streamed */
} LagTiming;

/* The lag that a capture reports for itself. Only valid while it streams. */
int64_t lag_as_reported(const Pb__Report *report);

void lag_timing_update(LagTiming *timing, const Pb__Report *report, int64_t reported_us);

/* What is known of a source at one moment. */
typedef struct {
    const LagTiming *timing;
    const Pb__Report *report; /* NULL while capture is not connected */
    Position routed;
    int64_t uptime_us; /* of the hub */
    int64_t now_us;
} LagView;

int64_t lag_of_capture(const LagView *view);
/* Counts only the commits that capture has. */
int64_t lag_of_hub(const LagView *view);
/* The age of a commit; 0 if its time is 0. For a spoke, pass the oldest commit in its trail that it lacks. */
int64_t lag_of_commit(const LagView *view, int64_t pending_us);

/* Brings an age from the last gauges up to date. A negative age means unknown, and stays negative. */
int64_t lag_since_gauges(const LagView *view, int64_t then_us);

/* What the hub remembers of an ingest's reports. Starts as zero. Oracle's clock cannot be asked, so it is taken to
 * agree with the hub's. */
typedef struct {
    bool has_caught_up;   /* it is working, and no record waits */
    int64_t own_lag_us;   /* as it last reported */
    int64_t committed_us; /* likewise */
    int64_t applied_us;   /* unless it has caught up: the copy has Oracle's commits up to this time; 0 if unknown */
} FeedTiming;

/* `report` is NULL if the ingest is not connected. */
void feed_timing_update(FeedTiming *timing, const Pb__Report *report, int64_t now_us);
int64_t lag_of_ingest(const FeedTiming *timing, int64_t now_us, int64_t uptime_us);
