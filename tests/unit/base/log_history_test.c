#include "base/log_history.h"

#include <criterion/criterion.h>

static LogHistory *history;

static void set_up(void)
{
    history = log_history_new();
}

static void tear_down(void)
{
    g_hash_table_unref(history);
}

TestSuite(log_history, .init = set_up, .fini = tear_down);

static void assert_texts(const char *who, const char *about, const char *expected)
{
    g_autoptr(GPtrArray) events = log_history_read(history, who, about);
    g_autoptr(GString) texts = g_string_new(NULL);

    for (guint i = 0; i < events->len; i++) {
        g_string_append_printf(texts, "%s;", ((const LogEvent *)events->pdata[i])->text);
    }
    cr_assert_str_eq(texts->str, expected);
}

Test(log_history, a_role_has_its_own_events_and_those_of_the_process_in_order)
{
    log_history_add(history, "spoke n", 1, LEVEL_INFO, "starts");
    log_history_add(history, "spoke s", 2, LEVEL_INFO, "stopped");
    log_history_add(history, "trailhub", 3, LEVEL_INFO, "ignores SIGHUP");
    log_history_add(history, "spoke n", 4, LEVEL_INFO, "goes on");
    assert_texts("spoke n", NULL, "starts;notes that trailhub ignores SIGHUP;goes on;");
    log_history_forget(history, "spoke n");
    assert_texts("spoke n", NULL, "notes that trailhub ignores SIGHUP;");
}

Test(log_history, a_role_is_not_named_by_a_longer_name)
{
    log_history_add(history, "hub", 1, LEVEL_INFO, "has a link to spoke north");
    log_history_add(history, "hub", 2, LEVEL_INFO, "has a link to spoke n-2 and spoke n");
    assert_texts("hub", "spoke n", "has a link to spoke n-2 and spoke n;");
}

Test(log_history, keeps_only_the_latest_events_and_the_ends_of_a_long_one)
{
    g_autofree char *filling = g_strnfill(1 << 16, 'x');
    g_autofree char *text = g_strconcat(filling, "\nhint: fix it", NULL);

    for (int64_t time_us = 1; time_us <= 1000; time_us++) {
        log_history_add(history, "spoke n", time_us, LEVEL_ERROR, text);
        log_history_add(history, "hub", time_us, LEVEL_INFO, "short");
    }
    g_autoptr(GPtrArray) few = log_history_read(history, "spoke n", NULL);
    g_autoptr(GPtrArray) many = log_history_read(history, "hub", NULL);
    const LogEvent *last = few->pdata[few->len - 1];
    cr_assert(few->len < 10 && last->time_us == 1000 && g_str_has_suffix(last->text, "\nhint: fix it"));
    cr_assert_eq(many->len, LOG_HISTORY_EVENTS);
}
