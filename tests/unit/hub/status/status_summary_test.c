#include "hub/status/status_summary.h"
#include "proto/message.h"

#include <criterion/criterion.h>

static unsigned rank_of(Pb__State state, int64_t lag_seconds)
{
    Pb__Status status = PB__STATUS__INIT;
    Pb__AgentStatus agent = PB__AGENT_STATUS__INIT;
    Pb__Report report = PB__REPORT__INIT;

    status.lag_warning_ms = 10000;
    status.lag_alarm_ms = 60000;
    report.state = state;
    agent.report = &report;
    agent.lag_us = lag_seconds * G_USEC_PER_SEC;
    return status_rank(&status, &agent);
}

Test(status_summary, an_alarm_ranks_above_every_warning_and_below_a_stop)
{
    cr_assert_eq(rank_of(PB__STATE__STREAMING, 0), 0);
    cr_assert_lt(rank_of(PB__STATE__STREAMING, 0), rank_of(PB__STATE__LOADING, 0));
    cr_assert_lt(rank_of(PB__STATE__LOADING, 0), rank_of(PB__STATE__STREAMING, 14));
    cr_assert_eq(rank_of(PB__STATE__STREAMING, 14), rank_of(PB__STATE__PAUSED, 14));
    cr_assert_lt(rank_of(PB__STATE__PAUSED, 14), rank_of(PB__STATE__STREAMING, 90));
    cr_assert_lt(rank_of(PB__STATE__STREAMING, 90), rank_of(PB__STATE__OFFLINE, 0));
    cr_assert_lt(rank_of(PB__STATE__OFFLINE, 0), rank_of(PB__STATE__STOPPED, 0));
}
