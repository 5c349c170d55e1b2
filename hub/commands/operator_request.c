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
    /* These give up after a time, so they need a review even if nothing changes. */
    if (request->kind == REQUEST_VERIFY || request->kind == REQUEST_RELOAD || request->kind == REQUEST_SEED ||
        request->kind == REQUEST_OTHER_RELOAD) {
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

/* Both failures matter, so the command's own follows the other hub's. */
static void send_verdict(const OperatorRequest *request, const GError *failure)
{
    g_autoptr(GError) unshared = NULL;

    if (request->shared != NULL && request->other_failure != NULL) {
        const char *cause = request->other_failure->message;
        error_set(&unshared, ERROR_PROBLEM, "the %s holds on one hub, but %.*s", request->shared,
                  (int)strcspn(cause, "\n"), cause);
        error_hint(&unshared, "that hub catches up when the two meet again; repeat the command then, to be sure");
    }
    if (unshared != NULL && failure != NULL) {
        request_notify(request, failure->message);
    }
    verdict_send(request->conn, unshared != NULL ? unshared : failure);
}

void request_finish(OperatorRequest *request, const GError *failure)
{
    if (request->conn != NULL && request->shared != NULL && request->question != NULL) {
        request->kind = REQUEST_UNCONFIRMED;
        request->failure = failure != NULL ? g_error_copy(failure) : NULL;
        g_string_assign(request->waiting_for, "the other hub has not confirmed it yet");
        return;
    }
    if (request->conn != NULL) {
        send_verdict(request, failure);
    }
    if (request->clear != NULL) {
        request->clear(request);
    }
    g_clear_pointer(&request->question, pair_question_cancel);
    g_clear_error(&request->other_failure);
    g_clear_error(&request->failure);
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
        if (request->conn != conn) {
            continue;
        }
        request->conn = NULL;
        if (!request->must_finish || conn == NULL) {
            request_finish(request, NULL);
        }
    }
}

void requests_fail(HubState *hub, const Connection *conn, RequestKind kind, const GError *failure)
{
    g_autoptr(GList) all = requests_of_kind(hub, kind);

    for (const GList *each = all; each != NULL; each = each->next) {
        if (((const OperatorRequest *)each->data)->conn == conn) {
            request_finish(each->data, failure);
        }
    }
}

bool requests_await_other_hub(const HubState *hub, const Connection *conn)
{
    bool found = false;

    for (const GList *each = hub->requests.head; each != NULL; each = each->next) {
        const OperatorRequest *request = each->data;
        found = found || (request->conn == conn && request->question != NULL);
    }
    return found;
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

static void take_answer(void *context, const GError *failure)
{
    OperatorRequest *request = context;

    request->question = NULL;
    request->other_failure = failure != NULL ? g_error_copy(failure) : NULL;
    alarm_wake(request->hub->review);
    if (request->kind == REQUEST_UNCONFIRMED) {
        request_finish(request, request->failure);
    }
}

void request_ask_other_hub(OperatorRequest *request, uint64_t file_digest)
{
    if (request->hub->pair != NULL) {
        request->question = pair_ask(request->hub->pair, file_digest, take_answer, request);
    }
}

void request_share(OperatorRequest *request, const char *what)
{
    request->shared = what;
    request_ask_other_hub(request, 0);
}

void request_notify(const OperatorRequest *request, const char *text)
{
    Pb__WaitProgress progress = PB__WAIT_PROGRESS__INIT;

    progress.notice = (char *)text;
    if (request->conn != NULL) {
        CONNECTION_SEND(request->conn, PROGRESS, progress, &progress);
    }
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

    if (pauses_check(request->hub->pauses, role, name, &pause)) {
        return false;
    }
    error_prefix(&pause, "%s: ", consequence);
    if (g_hash_table_size(request->notices) < TEXT_LIST_BRIEF &&
        g_hash_table_add(request->notices, g_strdup(pause->message))) {
        request_notify(request, pause->message);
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
