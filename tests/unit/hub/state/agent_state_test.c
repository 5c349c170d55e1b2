#include "base/clock.h"
#include "hub/state/agent_state.h"
#include "net/agent_runner.h"

#include <criterion/criterion.h>

enum {
    TRYING = 0,
    LONG_AGO_MS = 60000
};

static void report_load(Subscriber *subscriber, Pb__State state, unsigned failures, int64_t next_try_ms)
{
    Pb__Report *report = MESSAGE_NEW(report);

    report->state = state;
    report->has_target_state = true;
    report->position = message_from_position(&(Position){.epoch = 1});
    report->retry = failures > 0 ? retry_new(failures, next_try_ms) : NULL;
    MESSAGE_APPEND(report, needs_load, g_strdup("public.item"));
    subscriber_take_report(subscriber, report);
}

static void clear(Subscriber *subscriber)
{
    message_free(subscriber->report);
    g_free(subscriber->load.table);
}

Test(agent_state, a_load_outlasts_a_few_failures_that_go_away_but_not_a_long_gap)
{
    Subscriber subscriber = {0};

    report_load(&subscriber, PB__STATE__LOADING, 0, TRYING);
    report_load(&subscriber, PB__STATE__OFFLINE, 1, clock_ms() + 100);
    cr_assert(subscriber_is_loading(&subscriber));
    cr_assert_str_eq(subscriber.load.table, "public.item");
    subscriber.load.left_ms -= LONG_AGO_MS;
    cr_assert_not(subscriber_is_loading(&subscriber));
    report_load(&subscriber, PB__STATE__OFFLINE, 2, TRYING);
    cr_assert(subscriber_is_loading(&subscriber) && !report_keeps_failing(subscriber.report));
    report_load(&subscriber, PB__STATE__OFFLINE, 3, clock_ms() + 100);
    cr_assert(!subscriber_is_loading(&subscriber) && report_keeps_failing(subscriber.report));
    clear(&subscriber);
}

Test(agent_state, a_stopped_spoke_loads_only_once_its_try_has_lasted_a_while)
{
    Subscriber subscriber = {0};

    report_load(&subscriber, PB__STATE__STOPPED, 1, TRYING);
    subscriber.load.began_ms += LONG_AGO_MS;
    cr_assert_not(subscriber_is_loading(&subscriber));
    subscriber.load.began_ms -= 2 * LONG_AGO_MS;
    cr_assert(subscriber_is_loading(&subscriber) && report_keeps_failing(subscriber.report));
    report_load(&subscriber, PB__STATE__STOPPED, 2, clock_ms() + 100);
    cr_assert_not(subscriber_is_loading(&subscriber));
    clear(&subscriber);
}
