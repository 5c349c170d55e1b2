#include "base/log.h"
#include "base/text.h"
#include "cli/common/client.h"
#include "cli/common/json.h"
#include "net/agent_runner.h"

#include <stdio.h>

/* `who` is set here, so that an agent cannot make its lines look like those of another role. */
typedef struct {
    const char *who;
    const Pb__Event *event;
} ReportLine;

static void add_lines(GArray *lines, const char *who, const Pb__Reply *reply)
{
    for (size_t i = 0; i < reply->n_events; i++) {
        const ReportLine line = {who, reply->events[i]};
        g_array_append_val(lines, line);
    }
}

static int compare_times(const void *left, const void *right)
{
    const int64_t left_us = ((const ReportLine *)left)->event->time_us;
    const int64_t right_us = ((const ReportLine *)right)->event->time_us;

    return (left_us > right_us) - (left_us < right_us);
}

/* Also appends the events to `log`, as the role's own log has them. */
static json_t *describe(const Answers *answers, const GArray *lines, GString *log)
{
    const Pb__Reply *hub = answers->hub_reply;
    const Identity *role = &answers->role;
    json_t *errors = json_array();
    json_t *events = json_array();

    for (size_t i = 0; i < hub->n_errors; i++) {
        g_autofree char *text = error_printable(hub->errors[i]);
        json_array_append_new(errors, json_text(text));
    }
    for (guint i = 0; i < lines->len; i++) {
        const ReportLine *line = &g_array_index(lines, ReportLine, i);
        g_autofree char *text = error_printable(line->event->text);
        g_autofree char *logged = log_line_text(line->who, line->event->time_us, text);
        g_string_append_printf(log, "%s\n", logged);
        json_array_append_new(
            events, log_line_json(line->who, line->event->time_us, MIN(line->event->level, LEVEL_ERROR), text));
    }
    return json_pack("{s:s, s:s?, s:b, s:b, s:o, s:o}", "role", role_name(role->role), "name",
                     role_has_many(role->role) ? role->name : NULL, "offline", hub->is_offline, "paused",
                     hub->is_paused, "errors", errors, "events", events);
}

static char *as_text(const json_t *report, const char *who, const GString *log)
{
    const bool is_offline = json_true_at(report, "offline");
    g_autoptr(GString) state = g_string_new(NULL);
    g_autoptr(GError) paused = NULL;

    if (is_offline) {
        text_append_line(state, "%s is offline, so only the hub's lines about it are shown; its own log is on its host",
                         who);
    }
    JSON_FOR_EACH (message, json_object_get(report, "errors")) {
        g_string_append_printf(state, "%s error: %s\n", is_offline ? "its last" : "current",
                               json_string_value(message));
    }
    if (json_true_at(report, "paused")) {
        paused_error(who, &paused);
        g_string_append_printf(state, "%s\n", paused->message);
    }
    return g_strconcat(log->str, log->len > 0 && state->len > 0 ? "\n" : "", state->str, NULL);
}

bool command_report(const Invocation *invocation, GError **error)
{
    g_auto(Answers) answers = {0};
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(ReportLine));
    const bool is_answered = client_ask_role(invocation, PB__AGENT_REQUEST__SUBJECT__EVENTS, &answers, error);

    /* If only the agent did not answer, the hub's lines are still shown. */
    if (answers.hub_reply == NULL) {
        return false;
    }
    g_autofree char *who = identity_words(&answers.role);
    add_lines(lines, role_name(ROLE_HUB), answers.hub_reply);
    for (guint i = 0; i < answers.replies->len; i++) {
        add_lines(lines, who, answers.replies->pdata[i]);
    }
    g_array_sort(lines, compare_times);
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(json_t) report = describe(&answers, lines, log);
    g_autofree char *text = invocation->json ? json_document(report) : as_text(report, who, log);
    (void)fputs(text, stdout);
    return is_answered;
}
