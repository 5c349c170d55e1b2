#include "hub/lag.h"

#include <stdbool.h>

/* Three readings of the gauges. A link is given up only much later. */
enum {
    SILENT_US = 6000000
};

/* So that no sum of a peer's times can overflow. */
static int64_t bounded(int64_t time_us)
{
    return CLAMP(time_us, 0, INT64_MAX / 8);
}

int64_t lag_as_reported(const Pb__Report *report)
{
    return bounded(MAX(report->lag_us, report->gauges != NULL ? report->gauges->unread_us : 0));
}

void timing_take(Timing *timing, const Pb__Report *report, int64_t reported_us)
{
    if (report->gauges != NULL && report->gauges->source_time_us != timing->source_time_us) {
        const int64_t skew_us = bounded(report->gauges->source_time_us) - reported_us;
        /* A reading that was delayed on its way makes the source's clock seem to be behind. */
        timing->skew_us = timing->gauged_us != 0 ? MAX(skew_us, timing->last_skew_us) : skew_us;
        timing->last_skew_us = skew_us;
        timing->source_time_us = report->gauges->source_time_us;
        timing->gauged_us = reported_us;
    }
    if (report->state == PB__STATE__STREAMING) {
        timing->read_us = reported_us - lag_as_reported(report);
    }
}

static int64_t age_us(const Sighting *sighting, int64_t commit_us)
{
    return commit_us != 0 ? MAX(sighting->now_us + sighting->timing->skew_us - bounded(commit_us), 0) : 0;
}

int64_t lag_of_capture(const Sighting *sighting)
{
    const Pb__Report *report = sighting->report;
    const int64_t routed_age_us = age_us(sighting, sighting->routed.time_us);

    if (sighting->timing->read_us == 0) {
        return MAX(routed_age_us, sighting->uptime_us);
    }
    const int64_t unread_us = MAX(sighting->now_us - sighting->timing->read_us, 0);
    if (report != NULL && report->state == PB__STATE__STREAMING && unread_us - lag_as_reported(report) < SILENT_US) {
        return lag_as_reported(report);
    }
    /* Nobody can tell whether the source is idle meanwhile. */
    return sighting->routed.time_us != 0 ? MIN(unread_us, routed_age_us) : unread_us;
}

int64_t lag_of_hub(const Sighting *sighting)
{
    const Pb__Gauges *gauges = sighting->report != NULL ? sighting->report->gauges : NULL;

    if (gauges == NULL || position_from_message(gauges->end).sequence <= sighting->routed.sequence) {
        return 0;
    }
    /* Capture hears of the hub's progress only at a checkpoint. */
    return age_us(sighting, MAX(gauges->pending_us, sighting->routed.time_us));
}

int64_t lag_of_spoke(const Sighting *sighting, int64_t pending_us)
{
    return age_us(sighting, pending_us);
}

int64_t lag_since_gauges(const Sighting *sighting, int64_t then_us)
{
    return then_us >= 0 ? bounded(then_us) + MAX(sighting->now_us - sighting->timing->gauged_us, 0) : then_us;
}
