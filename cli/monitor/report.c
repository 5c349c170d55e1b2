#include "base/log_line.h"
#include "cli/common/client.h"
#include "cli/common/command.h"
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

static void print_text(const Answers *answers, const char *who, const GArray *lines)
{
    const Pb__Reply *hub = answers->hub_reply;
    g_autoptr(GError) paused = NULL;

    for (guint i = 0; i < lines->len; i++) {
        const ReportLine *line = &g_array_index(lines, ReportLine, i);
        g_autofree char *text = error_printable(line->event->text);
        g_autofree char *shown = log_line_text(line->who, line->event->time_us, text);
        puts(shown);
    }
    if (lines->len > 0 && (hub->is_offline || hub->is_paused || hub->n_errors > 0)) {
        puts("");
    }
    if (hub->is_offline) {
        printf("%s is offline, so only the hub's lines about it are shown; its own log is on its host\n", who);
    }
    for (size_t i = 0; i < hub->n_errors; i++) {
        g_autofree char *text = error_printable(hub->errors[i]);
        printf("%s error: %s\n", hub->is_offline ? "its last" : "current", text);
    }
    if (hub->is_paused) {
        paused_error(who, &paused);
        puts(paused->message);
    }
}

static void print_json(const Answers *answers, const GArray *lines)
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
        json_array_append_new(
            events, log_line_json(line->who, line->event->time_us, MIN(line->event->level, LEVEL_ERROR), text));
    }
    g_autoptr(json_t) root = json_pack("{s:s, s:s?, s:b, s:b, s:o, s:o}", "role", role_name(role->role), "name",
                                       role_has_many(role->role) ? role->name : NULL, "offline", hub->is_offline,
                                       "paused", hub->is_paused, "errors", errors, "events", events);
    g_autofree char *document = json_document(root);
    (void)fputs(document, stdout);
}

bool command_report(const Invocation *invocation, GError **error)
{
    g_auto(Answers) answers = {0};
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(ReportLine));
    Invocation timed = *invocation;

    timed.timeout_ms = invocation->timeout_ms >= 0 ? invocation->timeout_ms : CLIENT_TIMEOUT_MS;
    const bool is_answered = client_ask_role(&timed, PB__AGENT_REQUEST__SUBJECT__EVENTS, &answers, error);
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
    if (invocation->json) {
        print_json(&answers, lines);
    } else {
        print_text(&answers, who, lines);
    }
    return is_answered;
}
