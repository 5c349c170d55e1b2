#include "hub/state/lag.h"

#include <criterion/criterion.h>

#define SECONDS(count) ((int64_t)(count)*1000000)

/* The source's clock is an hour ahead. */
#define ON_HUB(seconds) SECONDS(100000 + (seconds))
#define ON_SOURCE(seconds) ON_HUB(3600 + (seconds))

static LagTiming timing;
static Pb__Position end = PB__POSITION__INIT;
static Pb__Gauges gauges = PB__GAUGES__INIT;
static Pb__Report report = PB__REPORT__INIT;
static Position routed = {.sequence = 5, .time_us = ON_SOURCE(-500)};

static void gauge(int taken, int received)
{
    gauges.source_time_us = ON_SOURCE(taken);
    gauges.end = &end;
    report.gauges = &gauges;
    lag_timing_update(&timing, &report, ON_HUB(received));
}

#define AT(seconds) (&(LagView){&timing, &report, routed, SECONDS(10), ON_HUB(seconds)})

Test(lag, is_zero_on_an_idle_source)
{
    end.sequence = routed.sequence;
    gauge(0, 0);
    cr_assert_eq(lag_of_capture(AT(2)), 0);
    cr_assert_eq(lag_of_hub(AT(2)), 0);
    cr_assert_eq(lag_of_commit(AT(2), 0), 0);
}

Test(lag, uses_the_sources_clock_even_if_a_report_is_delayed)
{
    gauge(0, 0);
    gauge(2, 6);
    cr_assert_eq(lag_of_commit(AT(7), ON_SOURCE(-3)), SECONDS(10));
}

Test(lag, adapts_to_a_clock_that_is_set_back)
{
    gauge(0, 0);
    gauge(-98, 2);
    gauge(-96, 4);
    cr_assert_eq(lag_of_commit(AT(4), ON_SOURCE(-97)), SECONDS(1));
}

Test(lag, of_a_silent_capture_grows_from_its_last_report)
{
    report.lag_us = SECONDS(40);
    gauge(0, 0);
    cr_assert_eq(lag_of_capture(AT(3)), SECONDS(40));
    cr_assert_eq(lag_of_capture(AT(20)), SECONDS(60));
}

Test(lag, of_a_capture_that_never_came_counts_from_the_last_commit)
{
    routed.time_us = ON_HUB(-500);
    cr_assert_eq(lag_of_capture(&(LagView){&timing, NULL, routed, SECONDS(10), ON_HUB(0)}), SECONDS(500));
}

Test(lag, of_the_hub_counts_from_the_oldest_commit_that_it_lacks)
{
    end.sequence = routed.sequence + 1;
    gauges.pending_us = ON_SOURCE(-7);
    gauge(0, 0);
    cr_assert_eq(lag_of_hub(AT(1)), SECONDS(8));
}

static FeedTiming feed_timing;

static void report_feed(Pb__State state, bool is_behind, int committed, int received)
{
    Pb__FeedProgress feed = PB__FEED_PROGRESS__INIT;
    Pb__Report own = PB__REPORT__INIT;

    feed.is_behind = is_behind;
    feed.committed_us = ON_HUB(committed);
    own.state = state;
    own.feed = &feed;
    feed_timing_update(&feed_timing, &own, ON_HUB(received));
}

#define INGEST_LAG_AT(seconds) lag_of_ingest(&feed_timing, ON_HUB(seconds), SECONDS(10))

Test(lag, of_an_ingest_with_a_backlog_is_the_age_of_oracles_commit)
{
    report_feed(PB__STATE__STREAMING, true, -900, 0);
    cr_assert_eq(INGEST_LAG_AT(5), SECONDS(905));
    report_feed(PB__STATE__STREAMING, false, -600, 6);
    cr_assert_eq(INGEST_LAG_AT(50), 0);
}

Test(lag, of_an_ingest_that_was_idle_grows_from_when_records_arrive)
{
    report_feed(PB__STATE__STREAMING, false, -900, 0);
    report_feed(PB__STATE__STREAMING, true, -900, 100);
    report_feed(PB__STATE__STOPPED, true, -900, 101);
    cr_assert_eq(INGEST_LAG_AT(130), SECONDS(30));
}

Test(lag, of_an_ingest_grows_while_it_is_not_connected)
{
    cr_assert_eq(INGEST_LAG_AT(0), SECONDS(10));
    report_feed(PB__STATE__STREAMING, false, -900, 0);
    feed_timing_update(&feed_timing, NULL, ON_HUB(20));
    cr_assert_eq(INGEST_LAG_AT(80), SECONDS(60));
}
