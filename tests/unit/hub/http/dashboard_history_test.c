#include "hub/http/dashboard_history.h"

#include "proto/message.h"

#include <criterion/criterion.h>

Test(history, keeps_the_last_hour_and_forgets_a_link_that_is_gone)
{
    DashboardHistory *history = dashboard_history_new();
    g_autoptr(Pb__Status) status = MESSAGE_NEW(status);
    Pb__FeedStatus *source = MESSAGE_NEW(feed_status);
    HistoryPoint points[HISTORY_POINTS];

    source->report = MESSAGE_NEW(report);
    source->report->source = g_strdup("hq");
    MESSAGE_APPEND(status, sources, source);
    for (int64_t step = 0; step < HISTORY_POINTS + 10; step++) {
        status->uptime_us += 10000000;
        source->lag_us = step * 1000000;
        source->changes += 50;
        dashboard_history_record(history, status);
    }
    cr_assert_eq(dashboard_history_read(history, "hq", "", points), HISTORY_POINTS);
    cr_assert_eq(points[0].lag_seconds, 10);
    cr_assert_eq(points[HISTORY_POINTS - 1].lag_seconds, HISTORY_POINTS + 9);
    cr_assert_eq(points[0].changes_per_second, 5);

    dashboard_history_record(history, &(Pb__Status)PB__STATUS__INIT);
    cr_assert_eq(dashboard_history_read(history, "hq", "", points), 0);
    dashboard_history_free(history);
}
