#include "hub/commands/operator_request.h"

#include "base/text.h"
#include "hub/snapshot/snapshot_scheduler.h"
#include "net/replies.h"

enum {
    PROGRESS_MS = 200
};

static void send_progress(void *context)
{
    OperatorRequest *request = context;
    Pb__LoadProgress load = snapshots_progress(request->hub, NULL);
    Pb__WaitProgress progress = PB__WAIT_PROGRESS__INIT;

    progress.load = &load;
    progress.waiting_for = request->waiting_for->str;
    if (request->conn != NULL && connection_has_room(request->conn)) {
        CONNECTION_SEND(request->conn, PROGRESS, progress, &progress);
    }
    /* These two give up after a time, so they need a review even if nothing changes. */
    if (request->kind == REQUEST_VERIFY || request->kind == REQUEST_RELOAD) {
        alarm_wake(request->hub->review);
    }
    alarm_set(request->progress, PROGRESS_MS);
}

void *request_new(size_t size, RequestKind kind, GDestroyNotify clear, HubState *hub, Connection *conn)
{
    OperatorRequest *request = g_malloc0(size);

    *request = (OperatorRequest){kind, clear, hub, conn, .waiting_for = g_string_new(NULL)};
    request->progress = alarm_new(hub->loop, send_progress, request);
    request->notices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_queue_push_tail(&hub->requests, request);
    alarm_wake(hub->review);
    alarm_wake(request->progress);
    return request;
}

void request_finish(OperatorRequest *request, const GError *failure)
{
    if (request->conn != NULL) {
        verdict_send(request->conn, failure);
    }
    if (request->clear != NULL) {
        request->clear(request);
    }
    g_queue_remove(&request->hub->requests, request);
    alarm_wake(request->hub->review);
    alarm_free(request->progress);
    g_hash_table_unref(request->notices);
    g_string_free(request->waiting_for, TRUE);
    g_free(request);
}

void requests_abandon(HubState *hub, const Connection *conn)
{
    g_autoptr(GList) all = g_list_copy(hub->requests.head);

    for (const GList *each = all; each != NULL; each = each->next) {
        OperatorRequest *request = each->data;
        if (request->conn == conn) {
            request->conn = NULL;
            request_finish(request, NULL);
        }
    }
}

GList *requests_of_kind(const HubState *hub, RequestKind kind)
{
    GList *found = NULL;

    for (const GList *each = hub->requests.tail; each != NULL; each = each->prev) {
        found = ((const OperatorRequest *)each->data)->kind == kind ? g_list_prepend(found, each->data) : found;
    }
    return found;
}

void *requests_oldest(const HubState *hub, RequestKind kind)
{
    g_autoptr(GList) all = requests_of_kind(hub, kind);

    return all != NULL ? all->data : NULL;
}

void request_note(OperatorRequest *request, const char *role, const char *name, const char *activity, const char *cause)
{
    if (request->waiting_for->len == 0) {
        g_string_printf(request->waiting_for, "%s %s %s%s%s", role, name, activity, cause[0] != '\0' ? ": " : "",
                        cause);
    }
}

bool request_report_pause(OperatorRequest *request, Role role, const char *name, const char *consequence)
{
    g_autoptr(GError) pause = NULL;
    Pb__WaitProgress progress = PB__WAIT_PROGRESS__INIT;

    if (pauses_check(request->hub->pauses, role, name, &pause)) {
        return false;
    }
    error_prefix(&pause, "%s: ", consequence);
    progress.notice = pause->message;
    if (request->conn != NULL && g_hash_table_size(request->notices) < TEXT_LIST_BRIEF &&
        g_hash_table_add(request->notices, g_strdup(pause->message))) {
        CONNECTION_SEND(request->conn, PROGRESS, progress, &progress);
    }
    return true;
}

GPtrArray *request_choose_spokes(const OperatorRequest *request, char *const *names, size_t count, GError **error)
{
    const HubState *hub = request->hub;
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
