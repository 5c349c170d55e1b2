#include "hub/commands/wait.h"

#include "base/clock.h"
#include "hub/commands/agent_readiness.h"
#include "hub/commands/operator_request.h"
#include "hub/commands/resync.h"
#include "hub/snapshot/snapshot_scheduler.h"

typedef struct {
    uint64_t asked_turn; /* of the source, in which the mark was last asked for */
    uint64_t epoch;
    uint64_t sequence; /* of the mark; 0 until it has come */
} AwaitedMark;

struct HubWait {
    OperatorRequest petition;
    HubState *hub;
    Pb__Wait *resync;        /* if that is what was asked */
    Connection *resync_link; /* a reference to the spoke's link that the request went over */
    GPtrArray *spokes;       /* their names; any that a reload has taken out are passed over */
    int64_t began_ms;
    uint64_t token;
    GHashTable *retried;
    AwaitedMark *marks; /* for each source */
};

/* For an agent that has stopped. Fails if it has stopped again since it was asked to retry. */
static bool retry_stopped(HubWait *waiter, Connection *agent, const Pb__Report *report, GError **error)
{
    if (agent_retries_failed(waiter->retried, agent, report)) {
        error_from_peer(error, ERROR_PROBLEM, report->error);
        return error_prefix(error, "%s %s stopped: ", role_name(connection_peer(agent)->role),
                            connection_peer(agent)->name);
    }
    agent_retries_ask(waiter->retried, waiter->hub, agent);
    return true;
}

/* Only a try since the wait began counts: the agent may just have been upgraded. */
static bool check_version(const HubWait *waiter, const char *role, const char *name, const VersionMismatch *mismatch,
                          GError **error)
{
    const GError *cause = version_mismatch_since(mismatch, waiter->began_ms);

    if (cause != NULL) {
        error_copy(error, cause);
        return error_prefix(error, "%s %s is refused: ", role, name);
    }
    return true;
}

static bool note_hold(HubWait *waiter, Role role, const char *name)
{
    const bool is_held = request_report_pause(&waiter->petition, role, name, "waiting");

    if (is_held) {
        request_note(&waiter->petition, role_name(role), name, "is paused by the operator", "");
    }
    return is_held;
}

static void ask_for_mark(HubWait *waiter, const HubSource *source, AwaitedMark *mark)
{
    const Pb__Report *report = source->capture.report;

    if (note_hold(waiter, ROLE_CAPTURE, source->config->name)) {
        return;
    }
    if (hub_capture_is_streaming(&source->capture) && source->routing.cut != NULL &&
        !snapshots_rules_are_settled(source)) {
        request_note(&waiter->petition, "capture", source->config->name,
                     report->waiting_for[0] != '\0' ? "cannot change the rules before the end of"
                                                    : "takes up the changed file",
                     report->waiting_for);
        return;
    }
    if (hub_capture_is_streaming(&source->capture) && mark->asked_turn != source->capture.session) {
        Pb__Token request = PB__TOKEN__INIT;
        request.token = waiter->token;
        CONNECTION_SEND(source->capture.conn, MARK, mark, &request);
        mark->asked_turn = source->capture.session;
    }
    const char *hindrance = report != NULL && report->state == PB__STATE__PAUSED ? "is paused" : "is offline";
    request_note(&waiter->petition, "capture", source->config->name,
                 hub_capture_is_streaming(&source->capture) ? "is catching up" : hindrance,
                 report != NULL ? report->error : "");
}

static bool review_spoke(HubWait *waiter, const HubSource *source, const HubSpoke *spoke, uint64_t sequence,
                         GError **error)
{
    const Subscriber *feed = &spoke->subscribers[source->index];
    const SpokeReadiness readiness = spoke_readiness(source, spoke, sequence);

    if (sequence != 0 && readiness.has_reached && !readiness.needs_load) {
        if (feed->report->sequence_problem[0] == '\0') {
            return true;
        }
        error_from_peer(error, ERROR_PROBLEM, feed->report->sequence_problem);
        return error_prefix(error, "spoke %s ", spoke->config->name);
    }
    if (note_hold(waiter, ROLE_SPOKE, spoke->config->name)) {
        return true;
    }
    /* A load needs capture even after the mark. */
    if (sequence != 0 && readiness.needs_load) {
        note_hold(waiter, ROLE_CAPTURE, source->config->name);
    }
    request_note(&waiter->petition, "spoke", spoke->config->name, readiness.activity, readiness.cause);
    /* The cut that would explain a refusal comes before the mark. */
    if (sequence == 0 ? hub_capture_is_streaming(&source->capture) && resync_may_mend(source, feed)
                      : resync_would_mend(source, feed)) {
        return true;
    }
    /* Until the mark has come, the source may be about to begin the new epoch that such a spoke needs, or to
     * make the cut that ends a loop. */
    const bool may_recover =
        sequence == 0 &&
        (feed->report->has_loop || (feed->ahead_in_epoch != 0 && feed->ahead_in_epoch == source->routing.epoch));
    return check_version(waiter, "spoke", spoke->config->name, &spoke->mismatch, error) &&
           (!readiness.is_stopped || may_recover || retry_stopped(waiter, spoke->conn, feed->report, error));
}

/* Not while the hub or capture has yet to try again: either may begin afresh. */
static bool has_stopped_routing(const HubSource *source)
{
    return source->routing.failure != NULL && source->routing.failed_again &&
           !error_is(source->routing.failure, ERROR_FULL) && !error_is(source->routing.failure, ERROR_RETRY) &&
           hub_capture_is_streaming(&source->capture);
}

static bool review_source(HubWait *waiter, const HubSource *source, AwaitedMark *mark, GError **error)
{
    const uint64_t sequence = mark->epoch == source->routing.epoch && source->routing.cut != NULL ? mark->sequence : 0;

    if (has_stopped_routing(source)) {
        error_copy(error, source->routing.failure);
        return error_prefix(error, "the hub has stopped routing %s: ", source->config->name);
    }
    if (source->routing.failure != NULL) {
        request_note(&waiter->petition, "routing", source->config->name, "is paused", source->routing.failure->message);
    }
    if (sequence == 0) {
        ask_for_mark(waiter, source, mark);
    }
    if (sequence != 0 && routing_state_table_problem(&source->routing) != NULL) {
        return error_from_peer(error, ERROR_PROBLEM, routing_state_table_problem(&source->routing));
    }
    for (guint i = 0; i < waiter->spokes->len; i++) {
        const HubSpoke *spoke = hub_state_spoke(waiter->hub, waiter->spokes->pdata[i]);
        if (spoke != NULL && !review_spoke(waiter, source, spoke, sequence, error)) {
            return false;
        }
    }
    const HubCapture *capture = &source->capture;
    const bool is_stopped = capture->report != NULL && capture->report->state == PB__STATE__STOPPED;
    return waiter->petition.waiting_for->len == 0 ||
           (check_version(waiter, "capture", source->config->name, &capture->mismatch, error) &&
            (!is_stopped || retry_stopped(waiter, capture->conn, capture->report, error)));
}

/* The spoke holds the request in memory until its target has recorded it, so over a new link it is asked again. Only
 * marks that come after the request prove that it was carried out. */
static bool ask_for_resync(HubWait *waiter, GError **error)
{
    const HubSpoke *spoke = hub_state_spoke(waiter->hub, waiter->spokes->pdata[0]);

    if (spoke == NULL) {
        return error_set(error, ERROR_PROBLEM, "a reload has taken the spoke out");
    }
    if (waiter->resync_link == NULL && !resync_check_holds(waiter->hub, spoke->config->name, error)) {
        return false;
    }
    if (spoke->conn == NULL || !resync_is_possible(waiter->hub)) {
        g_string_assign(waiter->petition.waiting_for,
                        spoke->conn == NULL ? "the spoke is offline" : "a capture has yet to start");
        return true;
    }
    if (spoke->conn == waiter->resync_link) {
        return true;
    }
    g_clear_pointer(&waiter->resync_link, connection_unref);
    waiter->resync_link = connection_ref(spoke->conn);
    waiter->token = token_new();
    memset(waiter->marks, 0, waiter->hub->source_count * sizeof(AwaitedMark));
    return resync_ask(waiter->hub, spoke->conn, waiter->resync, error);
}

/* Leaves `waiting_for` empty once the wait is over. */
static bool review_all(HubWait *waiter, GError **error)
{
    const HubState *hub = waiter->hub;

    g_string_truncate(waiter->petition.waiting_for, 0);
    if (waiter->resync != NULL && !ask_for_resync(waiter, error)) {
        return false;
    }
    if (waiter->petition.waiting_for->len > 0) {
        return true;
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        if (!review_source(waiter, &hub->sources[i], &waiter->marks[i], error)) {
            return false;
        }
    }
    return true;
}

static void review(HubWait *waiter)
{
    g_autoptr(GError) failure = NULL;

    if (!waiter->petition.has_answered && (!review_all(waiter, &failure) || waiter->petition.waiting_for->len == 0)) {
        request_answer(&waiter->petition, failure);
    }
}

HubWait *hub_wait_new(HubState *hub, Connection *conn, const Pb__Wait *request)
{
    HubWait *waiter = g_new(HubWait, 1);
    g_autoptr(GError) failure = NULL;

    *waiter = (HubWait){
        .hub = hub,
        .resync = request->resync ? message_copy(request) : NULL,
        .began_ms = clock_ms(),
        .token = token_new(),
        .retried = agent_retries_new(),
        .marks = g_new0(AwaitedMark, hub->source_count),
    };
    request_open(&waiter->petition, hub, conn, false);
    g_queue_push_tail(&hub->waits, waiter);
    if (request->resync && request->n_spokes != 1) {
        error_set(&failure, ERROR_CONFIG, "resync takes one spoke");
    } else {
        waiter->spokes = request_choose_spokes(&waiter->petition, request->spokes, request->n_spokes, &failure);
    }
    if (failure != NULL) {
        request_answer(&waiter->petition, failure);
    }
    review(waiter);
    return waiter;
}

void hub_wait_free(HubWait *waiter)
{
    g_queue_remove(&waiter->hub->waits, waiter);
    request_close(&waiter->petition);
    g_free(waiter->marks);
    g_hash_table_unref(waiter->retried);
    g_clear_pointer(&waiter->spokes, g_ptr_array_unref);
    g_clear_pointer(&waiter->resync_link, connection_unref);
    message_free(waiter->resync);
    g_free(waiter);
}

void hub_waits_take_mark(const HubSource *source, uint64_t token, uint64_t sequence)
{
    const HubState *hub = source->hub;

    for (const GList *each = hub->waits.head; each != NULL; each = each->next) {
        const HubWait *waiter = each->data;
        AwaitedMark *mark = &waiter->marks[source->index];
        if (waiter->token != token || (mark->sequence != 0 && mark->epoch == source->routing.epoch)) {
            continue;
        }
        /* One that comes under other rules than the file's proves nothing, and is asked for again. */
        *mark = snapshots_rules_are_settled(source) ? (AwaitedMark){mark->asked_turn, source->routing.epoch, sequence}
                                                    : (AwaitedMark){0};
    }
}

void hub_waits_review(const HubState *hub)
{
    for (const GList *each = hub->waits.head; each != NULL; each = each->next) {
        review(each->data);
    }
}
