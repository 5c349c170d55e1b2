#include "hub/state/lag.h"

/* Capture counts as silent after it has missed three reports. Its connection times out much later. */
enum {
    SILENT_US = 6000000
};

/* Keeps sums of a peer's times from overflowing. */
static int64_t bounded(int64_t time_us)
{
    return CLAMP(time_us, 0, INT64_MAX / 8);
}

int64_t lag_as_reported(const Pb__Report *report)
{
    return bounded(MAX(report->lag_us, report->gauges != NULL ? report->gauges->unread_us : 0));
}

void lag_timing_update(LagTiming *timing, const Pb__Report *report, int64_t reported_us)
{
    if (report->gauges != NULL && report->gauges->source_time_us != timing->source_time_us) {
        const int64_t skew_us = bounded(report->gauges->source_time_us) - reported_us;
        /* A report that was delayed makes the source's clock seem to be behind, so take the larger of the last two. */
        timing->skew_us = timing->gauged_us != 0 ? MAX(skew_us, timing->last_skew_us) : skew_us;
        timing->last_skew_us = skew_us;
        timing->source_time_us = report->gauges->source_time_us;
        timing->gauged_us = reported_us;
    }
    if (report->state == PB__STATE__STREAMING) {
        timing->read_us = reported_us - lag_as_reported(report);
    }
}

int64_t lag_of_commit(const LagView *view, int64_t pending_us)
{
    return pending_us != 0 ? MAX(view->now_us + view->timing->skew_us - bounded(pending_us), 0) : 0;
}

int64_t lag_of_capture(const LagView *view)
{
    const Pb__Report *report = view->report;
    const int64_t routed_age_us = lag_of_commit(view, view->routed.time_us);

    if (view->timing->read_us == 0) {
        return MAX(routed_age_us, view->uptime_us);
    }
    const int64_t unread_us = MAX(view->now_us - view->timing->read_us, 0);
    if (report != NULL && report->state == PB__STATE__STREAMING && unread_us - lag_as_reported(report) < SILENT_US) {
        return lag_as_reported(report);
    }
    /* Capture is not reading, so nobody knows whether the source has new commits. */
    return view->routed.time_us != 0 ? MIN(unread_us, routed_age_us) : unread_us;
}

int64_t lag_of_hub(const LagView *view)
{
    const Pb__Gauges *gauges = view->report != NULL ? view->report->gauges : NULL;

    if (gauges == NULL || position_from_message(gauges->end).sequence <= view->routed.sequence) {
        return 0;
    }
    /* Capture learns of the hub's progress only at a checkpoint, so `pending_us` may be too old. */
    return lag_of_commit(view, MAX(gauges->pending_us, view->routed.time_us));
}

int64_t lag_since_gauges(const LagView *view, int64_t then_us)
{
    return then_us >= 0 ? bounded(then_us) + MAX(view->now_us - view->timing->gauged_us, 0) : then_us;
}

void feed_timing_update(FeedTiming *timing, const Pb__Report *report, int64_t now_us)
{
    const Pb__FeedProgress *feed = report != NULL ? report->feed : NULL;

    /* A feed that was idle for a day does not lag by a day when its next transaction arrives. */
    if (timing->has_caught_up) {
        timing->applied_us = now_us - timing->own_lag_us;
    }
    if (feed != NULL && feed->committed_us > 0 && feed->committed_us != timing->committed_us) {
        timing->committed_us = feed->committed_us;
        timing->applied_us = bounded(feed->committed_us);
    }
    timing->has_caught_up = feed != NULL && report->state <= PB__STATE__LOADING && !feed->is_behind;
    timing->own_lag_us = feed != NULL ? bounded(feed->lag_us) : 0;
}

int64_t lag_of_ingest(const FeedTiming *timing, int64_t now_us, int64_t uptime_us)
{
    if (timing->has_caught_up) {
        return timing->own_lag_us;
    }
    return timing->applied_us != 0 ? MAX(now_us - timing->applied_us, 0) : uptime_us;
}
