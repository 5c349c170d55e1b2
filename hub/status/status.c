#include "hub/status/status.h"

#include "base/clock.h"
#include "hub/snapshot/snapshot_scheduler.h"
#include "hub/state/blocked_tables.h"
#include "hub/status/hubs_status.h"
#include "hub/status/hubs_view.h"
#include "hub/status/spoke_load.h"
#include "hub/status/status_summary.h"
#include "net/agent_runner.h"

enum {
    MOST_COUNTS = 100000, /* of tables, over all spokes; more would block the event loop, and might not fit a frame */
    SUSPECT_MS = 1000     /* a waiting load may be blocked by a transaction of this age */
};

static Pb__AgentStatus *status_new(const HubSource *source, const Pb__Report *report, const Position *position)
{
    Pb__AgentStatus *status = MESSAGE_NEW(agent_status);

    status->report = report != NULL ? message_copy(report) : MESSAGE_NEW(report);
    message_take_text(&status->report->source, g_strdup(source->config->name));
    retry_update_delay(status->report->retry);
    message_free(status->report->position);
    status->report->position = message_from_position(position);
    return status;
}

static Pb__Stage *stage_new(int64_t lag_us, int64_t earlier_lag_us, int64_t checkpoint_age_us, uint64_t trail_bytes)
{
    Pb__Stage *stage = MESSAGE_NEW(stage);

    stage->hop_us = MAX(lag_us - earlier_lag_us, 0);
    stage->checkpoint_age_us = checkpoint_age_us;
    stage->trail_bytes = trail_bytes;
    return stage;
}

/* `cause` may be NULL. */
static void set_state(Pb__Report *report, Pb__State state, const GError *cause)
{
    report_set_error(report, state, cause);
    g_clear_pointer(&report->retry, message_free);
}

static Pb__Absence *absence_new(const HubState *hub, int64_t since_ms)
{
    Pb__Absence *absence = MESSAGE_NEW(absence);

    absence->age_us = MAX(clock_age_us(since_ms), 0);
    absence->is_since_start = since_ms == hub->started_ms;
    return absence;
}

static void describe_absence(Pb__AgentStatus *status, const HubState *hub, const VersionMismatch *mismatch,
                             int64_t since_ms)
{
    const GError *cause = version_mismatch_since(mismatch, 0);

    if (cause != NULL) {
        set_state(status->report, PB__STATE__STOPPED, cause);
        return;
    }
    set_state(status->report, status->paused_by_operator ? PB__STATE__PAUSED : PB__STATE__OFFLINE, NULL);
    status->absence = absence_new(hub, since_ms);
}

static void add_causes(GHashTable *causes, GHashTable *blocked, char *const *labels, size_t count)
{
    for (size_t i = 0; i < count && g_hash_table_size(blocked) > 0; i++) {
        const Pb__BusyTable *busy = g_hash_table_lookup(blocked, labels[i]);

        if (busy != NULL) {
            g_hash_table_add(causes, busy->table);
        }
    }
}

/* Keeps only those that a load or the row store waits for. Capture also lists those that only `verify` has met. */
static void filter_busy_tables(const HubSource *source, Pb__AgentStatus *status)
{
    g_autoptr(GHashTable) blocked = blocked_tables_find(source, BLOCKED_ALL);
    g_autoptr(GHashTable) causes = g_hash_table_new(g_str_hash, g_str_equal);
    Pb__Report *report = status->report;
    size_t kept = 0;

    add_causes(causes, blocked, status->unfilled, status->n_unfilled);
    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        const Pb__Report *spoke = hub_subscriber(source, source->hub->spokes[i])->report;

        add_causes(causes, blocked, spoke->needs_load, spoke->n_needs_load);
    }
    for (size_t i = 0; i < report->n_busy_tables; i++) {
        if (g_hash_table_contains(causes, report->busy_tables[i]->table)) {
            report->busy_tables[kept++] = report->busy_tables[i];
        } else {
            message_free(report->busy_tables[i]);
        }
    }
    report->n_busy_tables = kept;
}

static void describe_tables(const HubSource *source, Pb__AgentStatus *status)
{
    status->keeps_other_rules = source->rules.keeps_others;
    for (size_t i = 0; source->routing.unfilled != NULL && source->routing.unfilled[i] != NULL; i++) {
        MESSAGE_APPEND(status, unfilled, g_strdup(source->routing.unfilled[i]));
    }
    filter_busy_tables(source, status);
    for (size_t i = 0; source->routing.cut != NULL && i < source->routing.cut->plan->n_skipped_tables; i++) {
        MESSAGE_APPEND(status, skipped_tables, g_strdup(source->routing.cut->plan->skipped_tables[i]));
    }
    for (size_t i = 0; source->routing.cut != NULL && i < source->routing.cut->plan->n_tables; i++) {
        const Pb__Table *table = source->routing.cut->plan->tables[i];
        Pb__UnroutedRows *unrouted = table->routing->where[0] != '\0' && table->routing->otherwise[0] == '\0'
                                         ? change_counts_describe_unrouted(source->counts, table->label)
                                         : NULL;
        if (table->problem[0] != '\0') {
            MESSAGE_APPEND(status, problems, g_strdup(table->problem));
        }
        if (unrouted != NULL) {
            MESSAGE_APPEND(status, unrouted, unrouted);
        }
    }
}

static void describe_transactions(const HubSource *source, const LagView *view, Pb__AgentStatus *status)
{
    const Pb__Gauges *gauges = status->report->gauges;
    const int64_t warning_ms = (int64_t)source->hub->config->lag_warning_ms;
    const int64_t old_ms = status->report->waiting_for[0] != '\0' ? MIN(warning_ms, SUSPECT_MS) : warning_ms;

    for (size_t i = 0; gauges != NULL && i < gauges->n_transactions; i++) {
        if (gauges->transactions[i]->age_us / 1000 >= old_ms) {
            Pb__OpenTransaction *open = message_copy(gauges->transactions[i]);
            open->age_us = lag_since_gauges(view, open->age_us);
            MESSAGE_APPEND(status, transactions, open);
        }
    }
}

static int64_t ingest_lag_us(const HubSource *source, const LagView *view)
{
    return source->ingest != NULL ? lag_of_ingest(&source->ingest->timing, view->now_us, view->uptime_us) : 0;
}

static Pb__AgentStatus *describe_ingest(const HubSource *source, const LagView *view)
{
    const HubIngest *ingest = source->ingest;
    const Position position = position_from_message(ingest->report->position);
    Pb__AgentStatus *status = status_new(source, ingest->report, &position);

    status->lag_us = ingest_lag_us(source, view);
    status->stage = stage_new(status->lag_us, 0, AGE_UNKNOWN, 0);
    status->changes = ingest->report->feed->changes;
    status->paused_by_operator = pauses_contain(source->hub->pauses, ROLE_INGEST, source->config->name);
    status->lacks_target_state = !ingest->report->has_target_state;
    status_add_feed_problem(status);
    if (!ingest->report_is_current) {
        describe_absence(status, source->hub, &ingest->mismatch, ingest->left_ms);
    }
    return status;
}

static void describe_stages(const HubSource *source, const LagView *view, Pb__AgentStatus *status)
{
    const Pb__Gauges *gauges = status->report->gauges;
    const RouteProgress usage = route_thread_progress(source->routing.thread);
    const int64_t ingest_us = ingest_lag_us(source, view);
    const int64_t capture_us = MAX(lag_of_capture(view), ingest_us);
    const int64_t hub_us =
        MAX(lag_of_hub(view), source->routing.failure != NULL ? clock_age_us(source->routing.failed_ms) : 0);

    status->lag_us = MAX(capture_us, hub_us);
    status->stage = gauges != NULL ? stage_new(capture_us, ingest_us, lag_since_gauges(view, gauges->checkpoint_age_us),
                                               gauges->trail_bytes)
                                   : stage_new(capture_us, ingest_us, AGE_UNKNOWN, 0);
    status->hub = stage_new(hub_us, capture_us, clock_age_us(usage.checkpoint_ms), usage.inbound_bytes);
    status->row_store_bytes = usage.row_store_bytes;
    status->skew_us = source->capture.timing.skew_us;
}

static bool is_loading(const HubSource *source)
{
    const SnapshotState *snapshot = snapshots_state(source);
    const bool copies = snapshot->purpose == PB__PURPOSE__LOAD || snapshot->purpose == PB__PURPOSE__RULE_CHANGE;

    return hub_capture_is_streaming(&source->capture) &&
           ((copies && snapshot_state_is_active(snapshot)) || (source->routing.cut != NULL && !source->rules.in_force));
}

static void describe_routing_failure(const RoutingState *routing, Pb__AgentStatus *status)
{
    g_autoptr(GError) cause = g_error_copy(routing->failure);

    error_prefix(&cause, "on the hub: ");
    status->hub_state = state_after(cause);
    set_state(status->report, status->hub_state, cause);
    if (routing->next_try_ms != 0) {
        status->report->retry =
            retry_new(1 + routing->failed_again, routing->next_try_ms > clock_ms() ? routing->next_try_ms : 0);
    }
}

static Pb__AgentStatus *describe_source(const HubSource *source, const LagView *view)
{
    const HubState *hub = source->hub;
    const Pb__LoadProgress load = snapshots_progress(source->hub, source);
    Pb__AgentStatus *status = status_new(source, source->capture.report, &view->routed);

    describe_stages(source, view, status);
    describe_tables(source, status);
    describe_transactions(source, view, status);
    status->changes = change_counts_total(source->counts)->changes;
    status->load =
        load.estimated_rows > 0 || snapshot_state_is_active(snapshots_state(source)) ? message_copy(&load) : NULL;
    status->paused_by_operator = pauses_contain(hub->pauses, ROLE_CAPTURE, source->config->name);
    if (source->routing.failure != NULL) {
        describe_routing_failure(&source->routing, status);
    } else if (source->capture.report == NULL) {
        describe_absence(status, hub, &source->capture.mismatch, source->capture.last_streamed_ms);
    } else if (is_loading(source)) {
        set_state(status->report, PB__STATE__LOADING, NULL);
    }
    return status;
}

static Pb__AgentStatus *describe_spoke(const HubSource *source, const HubSpoke *spoke, const LagView *view,
                                       int64_t source_lag_us)
{
    const char *name = spoke->config->name;
    const Subscriber *subscriber = hub_subscriber(source, spoke);
    Trail *trail = routing_state_trail(&source->routing, name);
    const TrailProgress progress = trail != NULL ? trail_progress(trail) : (TrailProgress){0};
    const TrailUsage usage = trail != NULL ? trail_usage(trail) : (TrailUsage){0};
    const int64_t own_lag_us =
        MAX(lag_of_commit(view, progress.pending_us), clock_age_us(subscriber->needs_load_since_ms));
    Pb__AgentStatus *status = status_new(source, subscriber->report, &progress.acknowledged);

    status->lag_us = MAX(own_lag_us, source_lag_us);
    status->stage = stage_new(own_lag_us, source_lag_us, clock_age_us(progress.taken_ms), usage.bytes);
    status->backlog_bytes = progress.pending_us != 0 ? usage.backlog_bytes : 0;
    status->is_dropped = progress.is_dropped;
    status->paused_by_operator = pauses_contain(source->hub->pauses, ROLE_SPOKE, name);
    status->lacks_target_state = !subscriber->report->has_target_state;
    status->total = change_counts_describe_total(source->counts, name);
    status->load = spoke_load_new(source, spoke);
    if (status->load != NULL) {
        status->has_failed_load = report_keeps_failing(status->report);
        status->report->state = PB__STATE__LOADING;
        status->absence = spoke->conn == NULL ? absence_new(source->hub, spoke->left_ms) : NULL;
    } else if (!subscriber->report_is_current) {
        describe_absence(status, source->hub, &spoke->mismatch, spoke->left_ms);
    }
    return status;
}

static void add_spokes(const HubState *hub, const Pb__StatusRequest *request, Pb__Status *status)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < request->n_spokes; i++) {
        g_hash_table_add(wanted, request->spokes[i]);
    }
    for (size_t i = 0; i < hub->spoke_count; i++) {
        if (request->n_spokes == 0 || g_hash_table_contains(wanted, hub->spokes[i]->config->name)) {
            Pb__SpokeStatus *spoke = MESSAGE_NEW(spoke_status);
            spoke->name = g_strdup(hub->spokes[i]->config->name);
            MESSAGE_APPEND(status, spokes, spoke);
        }
    }
}

/* `counts` is how many tables' counts the status has so far. */
static void add_source(const HubSource *source, const LagView *view, const Pb__StatusRequest *request, size_t *counts,
                       Pb__Status *status)
{
    Pb__AgentStatus *capture = describe_source(source, view);

    MESSAGE_APPEND(status, sources, capture);
    for (size_t i = 0; i < status->n_spokes; i++) {
        Pb__SpokeStatus *spoke = status->spokes[i];
        Pb__AgentStatus *agent =
            describe_spoke(source, hub_state_spoke(source->hub, spoke->name), view, capture->lag_us);
        agent->has_tables = request->wants_tables && *counts < MOST_COUNTS;
        if (agent->has_tables) {
            change_counts_describe_tables(source->counts, spoke->name, agent);
            *counts += agent->n_tables;
        }
        MESSAGE_APPEND(spoke, sources, agent);
    }
}

Pb__Status *status_make(const HubState *hub, const Pb__StatusRequest *request)
{
    Pb__Status *status = MESSAGE_NEW(status);
    size_t counts = 0;

    status->lag_warning_ms = hub->config->lag_warning_ms;
    status->lag_alarm_ms = hub->config->lag_alarm_ms;
    status->uptime_us = clock_age_us(hub->started_ms);
    hubs_status_add(hub, status);
    hub_certs_list_expiries(hub->certs, hub->config, status);
    if (hubs_view_is_from_standby(status)) {
        return status;
    }
    add_spokes(hub, request, status);
    for (size_t i = 0; i < hub->source_count; i++) {
        const HubSource *source = hub->sources[i];
        const LagView view = {&source->capture.timing, source->capture.report,
                              route_thread_progress(source->routing.thread).routed, status->uptime_us,
                              g_get_real_time()};
        if (source->ingest != NULL) {
            MESSAGE_APPEND(status, ingests, describe_ingest(source, &view));
        }
        if (source->has_capture) {
            add_source(source, &view, request, &counts, status);
        }
    }
    return status;
}

static void remove_values(Pb__AgentStatus *agent)
{
    Pb__Report *report = agent->report;

    message_take_text(&report->error, g_strdup(report->public_error));
    message_take_text(&report->had_stopped, g_strdup(report->public_had_stopped));
}

Pb__Status *status_make_public(const HubState *hub)
{
    Pb__Status *status = status_make(hub, &(Pb__StatusRequest)PB__STATUS_REQUEST__INIT);

    for (size_t i = 0; i < status->n_ingests; i++) {
        remove_values(status->ingests[i]);
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        remove_values(status->sources[i]);
        for (size_t k = 0; k < status->n_spokes; k++) {
            remove_values(status->spokes[k]->sources[i]);
        }
    }
    return status;
}
