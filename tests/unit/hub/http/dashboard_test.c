#include "hub/http/dashboard.h"

#include "proto/message.h"

#include <criterion/criterion.h>
#include <jansson.h>

static json_t *read_charts(const DashboardHistory *history)
{
    g_autofree char *text = dashboard_charts(history, "hq/");

    return json_loads(text, 0, NULL);
}

static double figure(const json_t *points, size_t point, size_t index)
{
    return json_number_value(json_array_get(json_array_get(points, point), index));
}

Test(dashboard, keeps_the_last_hour_and_forgets_a_link_that_is_gone)
{
    DashboardHistory *history = dashboard_history_new();
    g_autoptr(Pb__Status) status = MESSAGE_NEW(status);
    Pb__AgentStatus *source = MESSAGE_NEW(agent_status);

    source->report = MESSAGE_NEW(report);
    source->report->source = g_strdup("hq");
    MESSAGE_APPEND(status, sources, source);
    for (int64_t step = 0; step < HISTORY_POINTS + 10; step++) {
        status->uptime_us += 10000000;
        source->lag_us = step * 1000000;
        source->changes += 50;
        dashboard_history_record(history, status);
    }
    json_auto_t *charts = read_charts(history);
    const json_t *points = json_object_get(json_object_get(charts, "links"), "hq/");
    cr_assert_eq(json_array_size(points), HISTORY_POINTS);
    cr_assert_eq(figure(points, 0, 0), 10);
    cr_assert_eq(figure(points, HISTORY_POINTS - 1, 0), HISTORY_POINTS + 9);
    cr_assert_eq(figure(points, 0, 1), 5);

    dashboard_history_record(history, &(Pb__Status)PB__STATUS__INIT);
    json_auto_t *later = read_charts(history);
    cr_assert_eq(json_object_size(json_object_get(later, "links")), 0);
    dashboard_history_free(history);
}
