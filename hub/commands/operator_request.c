#include "hub/commands/operator_request.h"

#include "base/text.h"
#include "hub/snapshot/snapshot_scheduler.h"
#include "net/replies.h"

enum {
    PROGRESS_MS = 200
};

static void send_progress(void *context)
{
    OperatorRequest *petition = context;
    Pb__LoadProgress load = snapshots_progress(petition->hub->sources, petition->hub->source_count);
    Pb__WaitProgress progress = PB__WAIT_PROGRESS__INIT;

    progress.load = &load;
    progress.waiting_for = petition->waiting_for->str;
    if (petition->has_answered) {
        return;
    }
    if (petition->conn != NULL && connection_has_room(petition->conn)) {
        CONNECTION_SEND(petition->conn, PROGRESS, progress, &progress);
    }
    if (petition->is_timed) {
        alarm_wake(petition->hub->review);
    }
    alarm_set(petition->progress, PROGRESS_MS);
}

void request_open(OperatorRequest *petition, HubState *hub, Connection *conn, bool is_timed)
{
    *petition = (OperatorRequest){hub,
                                  conn,
                                  g_string_new(NULL),
                                  alarm_new(hub->loop, send_progress, petition),
                                  is_timed,
                                  false,
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    alarm_wake(petition->progress);
}

void request_close(OperatorRequest *petition)
{
    alarm_free(petition->progress);
    g_hash_table_unref(petition->told);
    g_string_free(petition->waiting_for, TRUE);
}

void request_note(OperatorRequest *petition, const char *role, const char *name, const char *activity,
                  const char *cause)
{
    if (petition->waiting_for->len == 0) {
        g_string_printf(petition->waiting_for, "%s %s %s%s%s", role, name, activity, cause[0] != '\0' ? ": " : "",
                        cause);
    }
}

bool request_report_pause(OperatorRequest *petition, Role role, const char *name, const char *consequence)
{
    g_autoptr(GError) hold = NULL;
    Pb__WaitProgress progress = PB__WAIT_PROGRESS__INIT;

    if (pauses_check(petition->hub->pauses, role, name, &hold)) {
        return false;
    }
    error_prefix(&hold, "%s: ", consequence);
    progress.notice = hold->message;
    if (petition->conn != NULL && g_hash_table_size(petition->told) < TEXT_LIST_BRIEF &&
        g_hash_table_add(petition->told, g_strdup(hold->message))) {
        CONNECTION_SEND(petition->conn, PROGRESS, progress, &progress);
    }
    return true;
}

void request_answer(OperatorRequest *petition, const GError *failure)
{
    if (petition->conn != NULL && !petition->has_answered) {
        verdict_send(petition->conn, failure);
    }
    petition->has_answered = true;
}

GPtrArray *request_choose_spokes(const OperatorRequest *petition, char *const *names, size_t count, GError **error)
{
    const HubState *hub = petition->hub;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < count; i++) {
        if (config_spoke(hub->config, names[i], error) == NULL) {
            return NULL;
        }
        if (!g_ptr_array_find_with_equal_func(chosen, names[i], g_str_equal, NULL)) {
            g_ptr_array_add(chosen, g_strdup(names[i]));
        }
    }
    for (size_t i = 0; count == 0 && i < hub->spoke_count; i++) {
        g_ptr_array_add(chosen, g_strdup(hub->spokes[i]->config->name));
    }
    return g_steal_pointer(&chosen);
}
