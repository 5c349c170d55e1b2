#include "cli/monitor/status_report.h"

#include "tests/unit/proto/notation.h"

static Pb__Status *status;
static Pb__Report *capture;
static Pb__Report *spoke;

static Pb__AgentStatus *agent_new(const char *source, uint64_t lsn, int64_t lag_us)
{
    Pb__AgentStatus *agent = MESSAGE_NEW(agent_status);

    agent->lag_us = lag_us;
    agent->report = MESSAGE_NEW(report);
    agent->report->source = g_strdup(source);
    if (lsn != 0) {
        agent->report->position = MESSAGE_NEW(position);
        agent->report->position->lsn = lsn;
    }
    return agent;
}

static void set_up(void)
{
    Pb__SpokeStatus *europe = MESSAGE_NEW(spoke_status);

    status = MESSAGE_NEW(status);
    status->lag_warning_ms = 30000;
    status->lag_alarm_ms = 300000;
    europe->name = g_strdup("europe");
    MESSAGE_APPEND(europe, sources, agent_new("shop", 0x16B3748, 2500000));
    MESSAGE_APPEND(status, spokes, europe);
    MESSAGE_APPEND(status, sources, agent_new("shop", 0x1000000A0, -5000));
    capture = status->sources[0]->report;
    spoke = europe->sources[0]->report;
}

static void tear_down(void)
{
    message_free(status);
}

TestSuite(status, .init = set_up, .fini = tear_down);

static char *render_text(void)
{
    g_autoptr(json_t) report = status_as_json(status, true);

    return status_as_text(report);
}

static void assert_notes(const char *expected)
{
    g_autofree char *text = render_text();

    assert_text(strstr(text, "\n\n") + 2, expected);
}

/* `expected` has single quotes for double ones. */
static void assert_json(const char *key, const char *expected)
{
    g_autoptr(json_t) root = status_as_json(status, false);
    g_autofree char *text = json_document(root);
    g_autofree char *quoted = g_strdelimit(g_strdup(expected), "'", '"');
    json_t *found = json_loads(text, 0, NULL);
    json_t *wanted = json_loads(quoted, 0, NULL);

    cr_assert(json_equal(json_object_get(found, key), wanted), "%s", text);
    json_decref(found);
    json_decref(wanted);
}

Test(status, lines_up_a_row_for_each_role)
{
    Pb__Stage *hub = status->sources[0]->hub = MESSAGE_NEW(stage);

    status->sources[0]->lag_us = hub->hop_us = 500000;
    hub->checkpoint_age_us = 3000000;
    hub->trail_bytes = 2048;
    g_autofree char *text = render_text();

    assert_text(text, "1 source: 1 healthy; 1 spoke: 1 healthy\n"
                      "ROLE     NAME    SOURCE  STATE      POSITION     TRAIL  CHECKPOINT    HOP  LAG\n"
                      "capture  shop    shop    streaming  1/A0             -           -  0.0 s  0.0 s\n"
                      "hub      -       shop    routing    1/A0       2.0 KiB   3.0 s ago  0.5 s  0.5 s\n"
                      "spoke    europe  shop    streaming  0/16B3748        -           -  0.0 s  2.5 s\n");
}

Test(status, marks_the_lag_of_each_role_by_its_own_level)
{
    status->sources[0]->hub = MESSAGE_NEW(stage);
    status->sources[0]->hub->hop_us = 360000000;
    status->sources[0]->lag_us = 400000000;
    g_autofree char *text = render_text();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    cr_assert(g_str_has_suffix(lines[2], " s (warning)"), "%s", text);
    cr_assert(g_str_has_suffix(lines[3], "7 min (ALARM)"), "%s", text);
}

Test(status, shows_no_lag_for_a_capture_that_does_not_know_it)
{
    status->sources[0]->lacks_lag = true;
    g_autofree char *text = render_text();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    cr_assert(g_str_has_suffix(lines[2], "-  -"), "%s", text);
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
        MESSAGE_APPEND(spoke, needs_load, g_strdup_printf("t%d", i));
    }
    assert_notes("spoke europe needs to copy: t0, t1, t2, t3, t4 and 2 more\n");
}

Test(status, is_healthy_while_loading_but_not_offline_or_with_a_problem)
{
    spoke->state = PB__STATE__LOADING;
    cr_assert(status_is_healthy(status));
    spoke->state = PB__STATE__OFFLINE;
    cr_assert_not(status_is_healthy(status));
    spoke->state = PB__STATE__STREAMING;
    MESSAGE_APPEND(status->sources[0], problems, g_strdup("public.t is unlogged"));
    cr_assert_not(status_is_healthy(status));
}

Test(status, is_valid_json_whatever_bytes_a_problem_holds)
{
    MESSAGE_APPEND(status->sources[0], problems, g_strdup("a\xff\n"));
    assert_json("sources", "[{'name': 'shop', 'state': 'streaming', 'position': '1/A0', 'lag_seconds': 0.0,"
                           "  'lag_level': 'normal', 'problems': ['a\\ufffd\\n']}]");
}

Test(status, gives_a_spoke_its_worst_state_and_longest_lag_in_json)
{
    Pb__AgentStatus *stopped = agent_new("crm", 0, 0);

    stopped->report->state = PB__STATE__STOPPED;
    stopped->report->error = g_strdup("no row");
    MESSAGE_APPEND(status->spokes[0], sources, stopped);
    MESSAGE_APPEND(spoke, needs_load, g_strdup("public.t"));
    assert_json("spokes",
                "[{'name': 'europe', 'state': 'stopped', 'position': '0/0', 'lag_seconds': 2.5, 'error': 'no row',"
                "  'lag_level': 'normal', 'diverged': [],"
                "  'sources': [{'name': 'shop', 'state': 'streaming', 'position': '0/16B3748', 'lag_seconds': 2.5,"
                "               'lag_level': 'normal', 'backlog_bytes': 0, 'dropped': false,"
                "               'awaiting': ['public.t'], 'retired': []},"
                "              {'name': 'crm', 'state': 'stopped', 'position': '0/0', 'lag_seconds': 0.0,"
                "               'lag_level': 'normal', 'backlog_bytes': 0, 'dropped': false,"
                "               'error': 'no row', 'awaiting': [], 'retired': []}]}]");
}

Test(status, reports_lag_for_the_hop_that_has_it)
{
    Pb__AgentStatus *agent = status->spokes[0]->sources[0];

    agent->stage = MESSAGE_NEW(stage);
    status->sources[0]->stage = MESSAGE_NEW(stage);
    status->sources[0]->lag_us = status->sources[0]->stage->hop_us = 400000000;
    agent->lag_us = 401000000;
    agent->stage->hop_us = 1000000;
    g_autofree char *text = render_text();

    cr_assert_not_null(strstr(text, "capture shop lags by 7 min, which is more than hub.lag_alarm\nhint: "), "%s",
                       text);
    cr_assert_null(strstr(text, "spoke europe lags"));
    cr_assert(status_is_healthy(status));
}

Test(status, says_that_an_absent_spoke_is_paused)
{
    Pb__AgentStatus *agent = status->spokes[0]->sources[0];

    spoke->state = PB__STATE__PAUSED;
    agent->paused_by_operator = true;
    agent->absence = MESSAGE_NEW(absence);
    agent->absence->age_us = 240000000;
    assert_notes("spoke europe paused: by the operator, and not connected for 4 min; no change waits for it\n"
                 "hint: trailhub resume spoke europe\n");
    cr_assert(status_is_healthy(status));
}

Test(status, escapes_a_name_that_looks_like_a_hint)
{
    MESSAGE_APPEND(spoke, needs_load, g_strdup("t\nhint: drop it"));
    assert_notes("spoke europe needs to copy: t\\nhint: drop it\n");
}

Test(status, fits_a_thousand_spokes_on_a_screen_with_the_worst_first)
{
    for (int i = 1; i < 1000; i++) {
        Pb__SpokeStatus *site = MESSAGE_NEW(spoke_status);
        site->name = g_strdup_printf("site%d", i);
        MESSAGE_APPEND(site, sources, agent_new("shop", 0, 0));
        site->sources[0]->report->state = i == 777 ? PB__STATE__STOPPED
                                          : i % 2  ? PB__STATE__OFFLINE
                                                   : PB__STATE__STREAMING;
        site->sources[0]->report->error = g_strdup(i % 2 ? "trouble" : "");
        MESSAGE_APPEND(status, spokes, site);
    }
    g_autofree char *text = render_text();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    cr_assert_str_eq(lines[0], "1 source: 1 healthy; 1000 spokes: 1 stopped, 499 offline, 500 healthy");
    cr_assert(g_str_has_prefix(lines[3], "spoke    site777"), "%s", text);
    cr_assert_not_null(strstr(text, "\n\nspoke site777 stopped: trouble\nhint: "), "%s", text);
    cr_assert_not_null(strstr(text, "and 496 more like that, which --json lists: site7, "), "%s", text);
    cr_assert_lt(g_strv_length(lines), 30);
}

static Pb__Report *add_ingest(int64_t lag_us)
{
    MESSAGE_APPEND(status, ingests, agent_new("shop", 0, lag_us));
    return status->ingests[0]->report;
}

Test(status, shows_an_scn_of_64_bits_with_every_digit)
{
    Pb__Report *ingest = add_ingest(0);

    ingest->feed = MESSAGE_NEW(feed_progress);
    ingest->feed->scn = UINT64_MAX;
    assert_json("ingests", "[{'name': 'shop', 'state': 'streaming', 'position': '18446744073709551615', "
                           "'lag_seconds': 0.0, 'lag_level': 'normal', 'hop_seconds': 0.0, 'committed': null, "
                           "'place': null, 'diverged': [], 'missing': []}]");
}

Test(status, is_not_healthy_while_an_ingest_is_stopped)
{
    Pb__Report *ingest = add_ingest(0);

    cr_assert(status_is_healthy(status));
    ingest->state = PB__STATE__STOPPED;
    cr_assert_not(status_is_healthy(status));
}

Test(status, blames_only_the_ingest_for_the_lag_of_a_feed)
{
    add_ingest(status->sources[0]->lag_us = status->spokes[0]->sources[0]->lag_us = 60000000);
    g_autofree char *text = render_text();

    cr_assert_not_null(strstr(text, "ingest shop lags by"), "%s", text);
    cr_assert_eq(strstr(text, " lags by"), g_strrstr(text, " lags by"), "%s", text);
}
