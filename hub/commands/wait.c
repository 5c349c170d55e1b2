#include "hub/commands/wait.h"

#include "base/clock.h"
#include "hub/commands/agent_readiness.h"
#include "hub/commands/named_tables.h"
#include "hub/commands/operator_request.h"
#include "hub/commands/resync.h"
#include "hub/snapshot/snapshot_scheduler.h"
#include "hub/state/blocked_tables.h"
#include "hub/status/spoke_load.h"
#include "hub/status/status_summary.h"
#include "net/node.h"

typedef struct {
    uint64_t asked_session; /* capture's session when the mark was last requested */
    uint64_t epoch;
    uint64_t sequence; /* of the mark; 0 until it has come */
} AwaitedMark;

typedef struct {
    uint64_t asked_session; /* ingest's session when it was last asked */
    uint64_t token;
    bool is_reached;
} AwaitedFeed;

typedef struct {
    AwaitedFeed feed;
    AwaitedMark mark;
} AwaitedSource;

typedef struct {
    OperatorRequest request;
    Pb__Wait *resync;        /* the message, if the command is `resync` */
    Connection *resync_conn; /* a reference to the connection over which the spoke was asked */
    size_t resync_sources;   /* for how many sources it was asked */
    GPtrArray *spokes;       /* their names; those that a reload removes are skipped */
    int64_t began_ms;
    uint64_t token;
    GHashTable *retries;
    GHashTable *sources; /* an AwaitedSource by HubSource; those that a reload adds are not waited for */
    bool awaits_only_ingest;
} HubWait;

/* NULL if the source is not waited for. */
static AwaitedSource *awaited(const HubWait *wait, const HubSource *source)
{
    return g_hash_table_lookup(wait->sources, source);
}

/* Forgets what has been asked of the source. */
static void await_source(HubWait *wait, HubSource *source)
{
    g_hash_table_insert(wait->sources, source, g_new0(AwaitedSource, 1));
}

static void await_all_sources(HubWait *wait)
{
    for (size_t i = 0; i < wait->request.hub->source_count; i++) {
        await_source(wait, wait->request.hub->sources[i]);
    }
}

/* For an agent that has stopped. Fails if it has stopped again since it was asked to retry. */
static bool retry_stopped(HubWait *wait, Connection *agent, const Pb__Report *report, GError **error)
{
    if (agent_retries_failed(wait->retries, agent, report)) {
        error_from_peer(error, ERROR_PROBLEM, report->error);
        return error_prefix(error, "%s %s stopped: ", role_name(connection_peer(agent)->role),
                            connection_peer(agent)->name);
    }
    agent_retries_ask(wait->retries, wait->request.hub, agent);
    return true;
}

/* Only a refusal since the wait began counts, because the agent may just have been upgraded. */
static bool check_version(const HubWait *wait, const char *role, const char *name, const VersionMismatch *mismatch,
                          GError **error)
{
    const GError *cause = version_mismatch_since(mismatch, wait->began_ms);

    if (cause != NULL) {
        error_copy(error, cause);
        return error_prefix(error, "%s %s is refused: ", role, name);
    }
    return true;
}

static bool note_pause(HubWait *wait, Role role, const char *name)
{
    const bool is_paused = request_report_pause(&wait->request, role, name, "waiting");

    if (is_paused) {
        request_note(&wait->request, role_name(role), name, "is paused by the operator", "");
    }
    return is_paused;
}

/* Notes what is missing, unless the copy has all that the feed held when the ingest was asked. */
static bool review_ingest(HubWait *wait, const HubSource *source, AwaitedFeed *feed, GError **error)
{
    HubState *hub = wait->request.hub;
    const HubIngest *ingest = source->ingest;
    const Pb__Report *report = ingest->report;
    const char *name = source->config->name;

    /* A token above the last one is from an earlier hub, whose clock was ahead. */
    feed->is_reached |= feed->token != 0 && report->feed->reached_token >= feed->token &&
                        report->feed->reached_token <= hub->last_token;
    if (feed->is_reached && report->feed->problem[0] != '\0') {
        error_from_peer(error, ERROR_PROBLEM, report->feed->problem);
        return error_prefix(error, "ingest %s cannot replicate a table: ", name);
    }
    if (feed->is_reached || note_pause(wait, ROLE_INGEST, name)) {
        return true;
    }
    if (!ingest->report_is_current) {
        request_note(&wait->request, "ingest", name, "is offline", "");
        return check_version(wait, "ingest", name, &ingest->mismatch, error);
    }
    if (feed->asked_session != ingest->session) {
        Pb__Token token = PB__TOKEN__INIT;
        token.token = ++hub->last_token;
        CONNECTION_SEND(ingest->conn, MARK, mark, &token);
        *feed = (AwaitedFeed){ingest->session, token.token, false};
    }
    request_note(&wait->request, "ingest", name,
                 report->state == PB__STATE__OFFLINE  ? "is offline"
                 : report->state == PB__STATE__PAUSED ? "is paused"
                                                      : "is catching up",
                 report->error[0] != '\0' ? report->error : report->waiting_for);
    return report->state != PB__STATE__STOPPED || retry_stopped(wait, ingest->conn, report, error);
}

static void ask_for_mark(HubWait *wait, const HubSource *source, AwaitedMark *mark)
{
    const HubCapture *capture = &source->capture;
    const char *name = source->config->name;

    if (note_pause(wait, ROLE_CAPTURE, name)) {
        return;
    }
    if (!hub_capture_is_streaming(capture)) {
        const bool is_paused = capture->report != NULL && capture->report->state == PB__STATE__PAUSED;
        request_note(&wait->request, "capture", name, is_paused ? "is paused" : "is offline",
                     capture->report != NULL ? capture->report->error : "");
        return;
    }
    if (source->routing.cut != NULL && !snapshots_rules_are_settled(source)) {
        const char *blocker = capture->report->waiting_for;
        request_note(&wait->request, "capture", name,
                     blocker[0] != '\0' ? "cannot change the rules before the end of" : "is changing the rules",
                     blocker);
        return;
    }
    if (mark->asked_session != capture->session) {
        Pb__Token token = PB__TOKEN__INIT;
        token.token = wait->token;
        CONNECTION_SEND(capture->conn, MARK, mark, &token);
        mark->asked_session = capture->session;
    }
    request_note(&wait->request, "capture", name, "is catching up", capture->report->error);
}

static void note_spoke(HubWait *wait, const HubSource *source, const HubSpoke *spoke, const SpokeReadiness *readiness)
{
    const bool is_held_up = !readiness->is_offline && readiness->cause[0] != '\0';
    Pb__LoadProgress *load = is_held_up || wait->request.waiting_for->len > 0 ? NULL : spoke_load_new(source, spoke);
    g_autofree char *progress = load != NULL ? status_load_text(load) : NULL;

    request_note(&wait->request, "spoke", spoke->config->name, load != NULL ? "is loading" : readiness->activity,
                 load != NULL ? progress : readiness->cause);
    message_free(load);
}

/* `resync` does not wait for a blocked table that the operator has not named. */
static bool awaits_load(const HubWait *wait, const HubSource *source, const Pb__Report *report)
{
    if (wait->resync == NULL || report->n_needs_load == 0) {
        return report->n_needs_load > 0;
    }
    g_autoptr(GPtrArray) due = blocked_tables_omit(source, BLOCKED_ALL, report->needs_load, report->n_needs_load);
    return due->len > 0 ||
           named_tables_include_any(wait->resync->tables, wait->resync->n_tables, source->routing.cut->plan,
                                    &(GPtrArray){(void **)report->needs_load, (guint)report->n_needs_load});
}

static bool review_spoke(HubWait *wait, const HubSource *source, const HubSpoke *spoke, uint64_t sequence,
                         GError **error)
{
    const Subscriber *subscriber = hub_subscriber(source, spoke);
    const SpokeReadiness readiness = spoke_readiness(source, spoke, sequence);

    if (sequence != 0 && readiness.has_reached && !awaits_load(wait, source, subscriber->report)) {
        if (subscriber->report->sequence_problem[0] == '\0') {
            return true;
        }
        error_from_peer(error, ERROR_PROBLEM, subscriber->report->sequence_problem);
        return error_prefix(error, "spoke %s ", spoke->config->name);
    }
    if (note_pause(wait, ROLE_SPOKE, spoke->config->name)) {
        return true;
    }
    /* A load needs capture even after the mark. */
    if (sequence != 0 && readiness.needs_load) {
        note_pause(wait, ROLE_CAPTURE, source->config->name);
    }
    note_spoke(wait, source, spoke, &readiness);
    /* Do not fail if the hub may fix the stop by a load. The cut that shows this comes before the mark. */
    if (sequence == 0 ? hub_capture_is_streaming(&source->capture) && resync_has_failed_table(source, subscriber)
                      : resync_would_fix(source, subscriber)) {
        return true;
    }
    /* Before the mark, the source may still begin the epoch that the spoke needs, or make the cut that ends a loop. */
    const bool may_recover =
        sequence == 0 && (subscriber->report->has_loop ||
                          (subscriber->ahead_in_epoch != 0 && subscriber->ahead_in_epoch == source->routing.epoch));
    return check_version(wait, "spoke", spoke->config->name, &spoke->mismatch, error) &&
           (!readiness.is_stopped || may_recover || retry_stopped(wait, spoke->conn, subscriber->report, error));
}

/* False until the hub and capture have tried again, because that may fix it. */
static bool has_stopped_routing(const HubSource *source)
{
    return source->routing.failure != NULL && source->routing.failed_again &&
           !error_is(source->routing.failure, ERROR_FULL) && !error_is(source->routing.failure, ERROR_RETRY) &&
           hub_capture_is_streaming(&source->capture);
}

static bool awaits_feed(const HubWait *wait, const HubSource *source)
{
    return source->ingest != NULL && wait->resync == NULL && !awaited(wait, source)->feed.is_reached;
}

static bool review_routing(HubWait *wait, const HubSource *source, AwaitedMark *mark, GError **error)
{
    const uint64_t sequence = mark->epoch == source->routing.epoch && source->routing.cut != NULL ? mark->sequence : 0;

    if (has_stopped_routing(source)) {
        error_copy(error, source->routing.failure);
        return error_prefix(error, "the hub has stopped routing %s: ", source->config->name);
    }
    if (source->routing.failure != NULL) {
        request_note(&wait->request, "routing", source->config->name, "is paused", source->routing.failure->message);
    }
    if (sequence == 0 && !awaits_feed(wait, source)) {
        ask_for_mark(wait, source, mark);
    }
    if (sequence != 0 && routing_state_table_problem(&source->routing) != NULL) {
        return error_from_peer(error, ERROR_PROBLEM, routing_state_table_problem(&source->routing));
    }
    for (guint i = 0; i < wait->spokes->len; i++) {
        const HubSpoke *spoke = hub_state_spoke(wait->request.hub, wait->spokes->pdata[i]);
        if (spoke != NULL && !review_spoke(wait, source, spoke, sequence, error)) {
            return false;
        }
    }
    const HubCapture *capture = &source->capture;
    const bool is_stopped = capture->report != NULL && capture->report->state == PB__STATE__STOPPED;
    return wait->request.waiting_for->len == 0 ||
           (check_version(wait, "capture", source->config->name, &capture->mismatch, error) &&
            (!is_stopped || retry_stopped(wait, capture->conn, capture->report, error)));
}

static bool review_source(HubWait *wait, const HubSource *source, GError **error)
{
    if (awaited(wait, source) == NULL) {
        return true;
    }
    if (wait->awaits_only_ingest) {
        return review_ingest(wait, source, &awaited(wait, source)->feed, error);
    }
    return (!awaits_feed(wait, source) || review_ingest(wait, source, &awaited(wait, source)->feed, error)) &&
           (!source->has_capture || review_routing(wait, source, &awaited(wait, source)->mark, error));
}

/* The operator hears of it too, because the command may outlive this hub. */
static bool notice_recorded_resync(HubWait *wait, const HubSpoke *spoke)
{
    const HubState *hub = wait->request.hub;
    Pb__WaitProgress progress = PB__WAIT_PROGRESS__INIT;
    size_t recorded = 0;

    for (size_t i = 0; i < hub->source_count; i++) {
        recorded += hub_subscriber(hub->sources[i], spoke)->report->recorded_resync == wait->token;
    }
    if (recorded > 0 && recorded == wait->resync_sources) {
        wait->resync->is_recorded = progress.is_recorded = true;
        CONNECTION_SEND(wait->request.conn, PROGRESS, progress, &progress);
    }
    return wait->resync->is_recorded;
}

/* The spoke keeps the request only in memory until its target has recorded it. Until then, it is asked again
 * after it reconnects, but not later, when that would undo finished tables. Only a mark that comes after the request
 * proves that the request was carried out. */
static bool ask_for_resync(HubWait *wait, GError **error)
{
    const HubSpoke *spoke = hub_state_spoke(wait->request.hub, wait->spokes->pdata[0]);

    if (spoke == NULL) {
        return error_set(error, ERROR_PROBLEM, "a reload has removed the spoke");
    }
    if (wait->resync->is_recorded || notice_recorded_resync(wait, spoke)) {
        return true;
    }
    if (wait->resync_conn == NULL && !resync_check_pauses(wait->request.hub, spoke->config->name, error)) {
        return false;
    }
    if (spoke->conn == NULL || !named_tables_can_check(wait->request.hub)) {
        g_string_assign(wait->request.waiting_for,
                        spoke->conn == NULL ? "the spoke is offline" : "a capture has not started yet");
        return true;
    }
    if (spoke->conn == wait->resync_conn) {
        return true;
    }
    g_clear_pointer(&wait->resync_conn, connection_unref);
    wait->resync_conn = connection_ref(spoke->conn);
    wait->token = token_new();
    await_all_sources(wait);
    wait->resync_sources = 0;
    return resync_ask(wait->request.hub, spoke->conn, wait->resync, wait->token, &wait->resync_sources, error);
}

void hub_waits_review(const HubState *hub)
{
    g_autoptr(GList) waits = requests_of_kind(hub, REQUEST_WAIT);

    for (const GList *each = waits; each != NULL; each = each->next) {
        HubWait *wait = each->data;
        g_autoptr(GError) failure = NULL;

        g_string_truncate(wait->request.waiting_for, 0);
        bool ok = wait->resync == NULL || ask_for_resync(wait, &failure);
        const bool has_begun = wait->request.waiting_for->len == 0;
        for (size_t i = 0; ok && has_begun && i < hub->source_count; i++) {
            ok = review_source(wait, hub->sources[i], &failure);
        }
        if (!ok || wait->request.waiting_for->len == 0) {
            request_finish(&wait->request, failure);
        }
    }
}

static void wait_clear(void *data)
{
    HubWait *wait = data;

    g_hash_table_unref(wait->sources);
    g_hash_table_unref(wait->retries);
    g_clear_pointer(&wait->spokes, g_ptr_array_unref);
    g_clear_pointer(&wait->resync_conn, connection_unref);
    message_free(wait->resync);
}

/* The name of the ingest if only that is to be waited for, or NULL. */
static const char *find_only_ingest(const HubState *hub, const Pb__Wait *message)
{
    if (message->resync) {
        return NULL;
    }
    if (message->n_spokes == 1 && config_names_feed(hub->config, message->spokes[0])) {
        return message->spokes[0];
    }
    return message->ingest[0] != '\0' ? message->ingest : NULL;
}

void hub_wait_start(HubState *hub, Connection *conn, const Pb__Wait *message)
{
    HubWait *wait = request_new(sizeof(HubWait), REQUEST_WAIT, wait_clear, hub, conn);
    const char *only_ingest = find_only_ingest(hub, message);
    g_autoptr(GError) failure = NULL;

    wait->resync = message->resync ? message_copy(message) : NULL;
    wait->began_ms = clock_ms();
    wait->token = token_new();
    wait->retries = agent_retries_new();
    wait->sources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    wait->awaits_only_ingest = only_ingest != NULL;
    if (message->resync && message->n_spokes != 1) {
        error_set(&failure, ERROR_CONFIG, "resync takes one spoke");
    } else if (only_ingest != NULL) {
        const Identity ingest = identity_of(ROLE_INGEST, only_ingest);
        if (node_check_configured(hub->config, &ingest, &failure)) {
            await_source(wait, hub_state_source(hub, ingest.name));
        }
    } else {
        await_all_sources(wait);
        wait->spokes = request_choose_spokes(&wait->request, message->spokes, message->n_spokes, &failure);
    }
    if (failure != NULL) {
        request_finish(&wait->request, failure);
    }
}

void hub_waits_take_mark(const HubSource *source, uint64_t token, uint64_t sequence)
{
    g_autoptr(GList) waits = requests_of_kind(source->hub, REQUEST_WAIT);

    for (const GList *each = waits; each != NULL; each = each->next) {
        const HubWait *wait = each->data;
        AwaitedMark *mark = awaited(wait, source) != NULL ? &awaited(wait, source)->mark : NULL;
        if (mark == NULL || wait->token != token || (mark->sequence != 0 && mark->epoch == source->routing.epoch)) {
            continue;
        }
        /* A mark under outdated rules proves nothing, so it is requested again. */
        *mark = snapshots_rules_are_settled(source)
                    ? (AwaitedMark){mark->asked_session, source->routing.epoch, sequence}
                    : (AwaitedMark){0};
    }
}

void hub_waits_forget_source(const HubSource *source)
{
    g_autoptr(GList) waits = requests_of_kind(source->hub, REQUEST_WAIT);

    for (const GList *each = waits; each != NULL; each = each->next) {
        HubWait *wait = each->data;
        g_autoptr(GError) failure = NULL;
        if (g_hash_table_remove(wait->sources, source) && g_hash_table_size(wait->sources) == 0) {
            error_set(&failure, ERROR_PROBLEM, "a reload has removed source %s", source->config->name);
            request_finish(&wait->request, failure);
        }
    }
}
