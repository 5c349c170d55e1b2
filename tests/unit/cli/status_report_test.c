#include "cli/status_report.h"

#include "tests/unit/proto/notation.h"

#include <jansson.h>

static Pb__Status *status;
static Pb__Report *capture;
static Pb__Report *spoke;

static Pb__FeedStatus *feed_new(const char *source, uint64_t lsn, int64_t lag_us)
{
    Pb__FeedStatus *feed = MESSAGE_NEW(feed_status);

    feed->lag_us = lag_us;
    feed->report = MESSAGE_NEW(report);
    feed->report->source = g_strdup(source);
    if (lsn != 0) {
        feed->report->position = MESSAGE_NEW(position);
        feed->report->position->lsn = lsn;
    }
    return feed;
}

static void set_up(void)
{
    Pb__SpokeStatus *europe = MESSAGE_NEW(spoke_status);

    status = MESSAGE_NEW(status);
    europe->name = g_strdup("europe");
    MESSAGE_APPEND(europe, feeds, feed_new("shop", 0x16B3748, 2500000));
    MESSAGE_APPEND(status, spokes, europe);
    MESSAGE_APPEND(status, sources, feed_new("shop", 0x1000000A0, -5000));
    capture = status->sources[0]->report;
    spoke = europe->feeds[0]->report;
}

static void tear_down(void)
{
    message_free(status);
}

TestSuite(status, .init = set_up, .fini = tear_down);

static void assert_notes(const char *expected)
{
    g_autofree char *text = status_as_text(status);

    assert_text(strstr(text, "\n\n") + 2, expected);
}

/* `expected` has single quotes for double ones. */
static void assert_json(const char *key, const char *expected)
{
    g_autofree char *text = status_as_json(status);
    g_autofree char *quoted = g_strdelimit(g_strdup(expected), "'", '"');
    json_t *found = json_loads(text, 0, NULL);
    json_t *wanted = json_loads(quoted, 0, NULL);

    cr_assert(json_equal(json_object_get(found, key), wanted), "%s", text);
    json_decref(found);
    json_decref(wanted);
}

Test(status, lines_up_a_row_for_each_role)
{
    g_autofree char *text = status_as_text(status);

    assert_text(text, "ROLE     NAME    SOURCE  STATE      POSITION       LAG\n"
                      "capture  shop    shop    streaming  1/A0           0.0 s\n"
                      "spoke    europe  shop    streaming  0/16B3748      2.5 s\n");
}

Test(status, shows_an_error_with_its_hint_and_no_control_characters)
{
    spoke->state = PB__STATE__STOPPED;
    spoke->error = g_strdup("key a\n\033b\nhint: resync");
    assert_notes("spoke europe stopped: key a\\n\\x1bb\nhint: resync\n");
}

Test(status, shortens_a_long_list_of_tables)
{
    for (int i = 0; i < 7; i++) {
        MESSAGE_APPEND(spoke, awaiting, g_strdup_printf("t%d", i));
    }
    assert_notes("spoke europe awaits a load of: t0, t1, t2, t3, t4 and 2 more\n");
}

Test(status, is_well_while_loading_but_not_offline_or_with_a_problem)
{
    spoke->state = PB__STATE__LOADING;
    cr_assert(status_is_well(status));
    spoke->state = PB__STATE__OFFLINE;
    cr_assert_not(status_is_well(status));
    spoke->state = PB__STATE__STREAMING;
    MESSAGE_APPEND(status->sources[0], problems, g_strdup("public.t is unlogged"));
    cr_assert_not(status_is_well(status));
}

Test(status, is_valid_json_whatever_bytes_a_problem_holds)
{
    MESSAGE_APPEND(status->sources[0], problems, g_strdup("a\xff\n"));
    assert_json("sources", "[{'name': 'shop', 'state': 'streaming', 'position': '1/A0', 'lag_seconds': 0.0,"
                           "  'problems': ['a\\ufffd\\n']}]");
}

Test(status, gives_a_spoke_its_worst_state_and_longest_lag_in_json)
{
    Pb__FeedStatus *stopped = feed_new("crm", 0, 0);

    stopped->report->state = PB__STATE__STOPPED;
    stopped->report->error = g_strdup("no row");
    MESSAGE_APPEND(status->spokes[0], feeds, stopped);
    MESSAGE_APPEND(spoke, awaiting, g_strdup("public.t"));
    assert_json("spokes",
                "[{'name': 'europe', 'state': 'stopped', 'position': '0/0', 'lag_seconds': 2.5, 'error': 'no row',"
                "  'sources': [{'name': 'shop', 'state': 'streaming', 'position': '0/16B3748', 'lag_seconds': 2.5,"
                "               'awaiting': ['public.t'], 'retired': []},"
                "              {'name': 'crm', 'state': 'stopped', 'position': '0/0', 'lag_seconds': 0.0,"
                "               'error': 'no row', 'awaiting': [], 'retired': []}]}]");
}
