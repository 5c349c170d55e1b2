#include "base/text.h"
#include "cli/monitor/status_report.h"
#include "hub/status/hubs_view.h"
#include "hub/status/notices.h"
#include "hub/status/status_summary.h"
#include "proto/position.h"

#include <inttypes.h>

static json_t *json_seconds(int64_t duration_us)
{
    return json_real(status_seconds(duration_us));
}

static json_t *json_role(const Pb__Status *status, const char *name, const Pb__AgentStatus *agent, int64_t lag_us)
{
    const Pb__Report *report = agent->report;
    const uint64_t lsn = position_from_message(report->position).lsn;

    return json_pack("{s:o, s:s, s:o, s:o, s:s, s:o*, s:o*, s:o*, s:o*, s:o*}", "name", json_text(name), "state",
                     status_state_name(report->state), "position", json_sprintf(LSN_FORMAT, LSN_ARGUMENTS(lsn)),
                     "lag_seconds", json_seconds(lag_us), "lag_level",
                     status_level_name(status_lag_level(status, lag_us)), "error", json_optional_text(report->error),
                     "absent_seconds", agent->absence != NULL ? json_seconds(agent->absence->age_us) : NULL,
                     "paused_by_operator", agent->paused_by_operator ? json_true() : NULL, "had_stopped",
                     json_optional_text(report->had_stopped), "retry_seconds",
                     report->retry != NULL ? json_seconds(report->retry->in_us) : NULL);
}

static void add_load(json_t *object, const Pb__LoadProgress *load)
{
    if (load != NULL) {
        json_object_set_new(object, "load",
                            json_pack("{s:I, s:I, s:o*, s:o*}", "rows", (json_int_t)load->rows, "estimated_rows",
                                      (json_int_t)load->estimated_rows, "spoke", json_optional_text(load->spoke),
                                      "table", json_optional_text(load->table)));
    }
}

/* Returns the object. */
static json_t *add_stage(json_t *object, const Pb__Stage *stage)
{
    if (stage != NULL) {
        json_object_update_new(
            object, json_pack("{s:o, s:o?, s:I}", "hop_seconds", json_seconds(stage->hop_us), "checkpoint_age_seconds",
                              stage->checkpoint_age_us >= 0 ? json_seconds(stage->checkpoint_age_us) : NULL,
                              "trail_bytes", (json_int_t)stage->trail_bytes));
    }
    return object;
}

static void forget_unknown_lag(json_t *object, const Pb__AgentStatus *agent)
{
    if (agent->lacks_lag) {
        json_object_update_new(object, json_pack("{s:n, s:n, s:n}", "lag_seconds", "lag_level", "hop_seconds"));
    }
}

static json_t *json_spoke_source(const Pb__Status *status, const Pb__AgentStatus *agent, bool for_text)
{
    const Pb__Report *report = agent->report;
    json_t *object = add_stage(json_role(status, report->source, agent, agent->lag_us), agent->stage);

    json_object_set_new(object, "backlog_bytes", json_integer((json_int_t)agent->backlog_bytes));
    json_object_set_new(object, "dropped", json_boolean(agent->is_dropped));
    json_object_set_new(object, "awaiting", json_texts(report->needs_load, report->n_needs_load));
    json_object_set_new(object, "retired", json_texts(report->retired, report->n_retired));
    add_load(object, agent->load);
    forget_unknown_lag(object, agent);
    if (for_text) {
        json_object_set_new(object, "rank", json_integer(status_rank(status, agent)));
    }
    return object;
}

/* A spoke has a status for each source. Its state and lag are the worst of those. */
static json_t *json_spoke(const Pb__Status *status, const Pb__SpokeStatus *spoke, bool for_text)
{
    const Pb__AgentStatus *worst = spoke->sources[0];
    g_autoptr(GPtrArray) diverged = g_ptr_array_new();
    json_t *sources = json_array();
    int64_t lag_us = 0;
    bool lacks_target_state = false;

    for (size_t i = 0; i < spoke->n_sources; i++) {
        const Pb__AgentStatus *agent = spoke->sources[i];
        json_array_append_new(sources, json_spoke_source(status, agent, for_text));
        status_diverged(agent->report, diverged);
        worst = agent->report->state > worst->report->state ? agent : worst;
        lag_us = MAX(lag_us, agent->lag_us);
        lacks_target_state = lacks_target_state || agent->lacks_target_state;
    }
    json_t *object = json_role(status, spoke->name, worst, lag_us);
    json_object_set_new(object, "diverged",
                        lacks_target_state && diverged->len == 0
                            ? json_null()
                            : json_texts((char *const *)diverged->pdata, diverged->len));
    add_load(object, worst->load);
    forget_unknown_lag(object, worst);
    json_object_set_new(object, "sources", sources);
    return object;
}

static json_t *json_transactions(const Pb__AgentStatus *agent)
{
    json_t *transactions = json_array();

    for (size_t i = 0; i < agent->n_transactions; i++) {
        const Pb__OpenTransaction *open = agent->transactions[i];
        json_array_append_new(transactions,
                              json_pack("{s:o?, s:I, s:o, s:o}", "pid", open->pid != 0 ? json_integer(open->pid) : NULL,
                                        "xid", (json_int_t)open->xid, "user", json_text(open->user), "age_seconds",
                                        json_seconds(open->age_us)));
    }
    return transactions;
}

static json_t *json_source(const Pb__Status *status, const Pb__AgentStatus *agent, bool for_text)
{
    const Pb__Report *report = agent->report;
    json_t *source = add_stage(json_role(status, report->source, agent, agent->lag_us), agent->stage);

    forget_unknown_lag(source, agent);
    json_object_set_new(source, "problems", json_texts(agent->problems, agent->n_problems));
    if (agent->hub != NULL) {
        json_object_set_new(source, "hub",
                            add_stage(json_pack("{s:s, s:I}", "state", status_hub_state_name(agent->hub_state),
                                                "row_store_bytes", (json_int_t)agent->row_store_bytes),
                                      agent->hub));
    }
    if (agent->n_unrouted > 0) {
        json_object_set_new(source, "unrouted", status_unrouted_json(agent));
    }
    add_load(source, agent->load);
    if (report->waiting_for[0] != '\0') {
        json_object_set_new(source, "load_waits_for", json_text(report->waiting_for));
    }
    if (report->n_busy_tables > 0) {
        json_t *tables = json_array();
        for (size_t i = 0; i < report->n_busy_tables; i++) {
            json_array_append_new(tables, json_pack("{s:o, s:o}", "table", json_text(report->busy_tables[i]->table),
                                                    "cause", json_text(report->busy_tables[i]->cause)));
        }
        json_object_set_new(source, "busy_tables", tables);
    }
    if (report->gauges != NULL) {
        json_object_set_new(source, "wal_held_bytes", json_integer((json_int_t)report->gauges->wal_held_bytes));
        json_object_set_new(source, "room_bytes", json_integer((json_int_t)report->gauges->room_bytes));
        json_object_set_new(source, "open_transactions", json_transactions(agent));
    }
    if (for_text) {
        json_object_set_new(source, "capture", json_role(status, report->source, agent, status_capture_lag_us(agent)));
    }
    return source;
}

/* An SCN is text, because it may not fit JSON's integers. */
static json_t *json_ingest(const Pb__Status *status, const Pb__AgentStatus *agent)
{
    const Pb__FeedProgress *feed = status_feed_progress(agent);
    g_autoptr(GPtrArray) diverged = g_ptr_array_new();
    json_t *ingest = json_role(status, agent->report->source, agent, agent->lag_us);

    status_diverged(agent->report, diverged);
    json_object_update_new(
        ingest,
        json_pack("{s:o?, s:o?, s:o?, s:o, s:o?}", "position",
                  feed->scn != 0 ? json_sprintf("%" PRIu64, feed->scn) : NULL, "committed",
                  feed->committed_us != 0 ? json_time(feed->committed_us / G_USEC_PER_SEC) : NULL, "place",
                  json_optional_text(feed->place), "hop_seconds", json_seconds(agent->lag_us), "diverged",
                  agent->lacks_target_state ? NULL : json_texts((char *const *)diverged->pdata, diverged->len)));
    json_object_set_new(ingest, "missing", json_texts(feed->missing, feed->n_missing));
    forget_unknown_lag(ingest, agent);
    return ingest;
}

json_t *status_unrouted_json(const Pb__AgentStatus *source)
{
    json_t *tables = json_array();

    for (size_t i = 0; i < source->n_unrouted; i++) {
        const Pb__UnroutedRows *unrouted = source->unrouted[i];
        json_array_append_new(tables, json_pack("{s:o, s:I, s:I}", "table", json_text(unrouted->table), "rows",
                                                (json_int_t)unrouted->rows, "changes", (json_int_t)unrouted->changes));
    }
    return tables;
}

static json_t *json_expiries(const Pb__Status *status)
{
    json_t *expiries = json_array();

    for (size_t i = 0; i < status->n_expiries; i++) {
        json_array_append_new(expiries, json_pack("{s:o, s:o}", "node", json_text(status->expiries[i]->node), "expires",
                                                  json_time(status->expiries[i]->time)));
    }
    return expiries;
}

json_t *status_as_json(const Pb__Status *status, bool for_text)
{
    g_autofree char *summary = for_text ? status_summary(status) : NULL;
    json_t *ingests = json_array();
    json_t *sources = json_array();
    json_t *spokes = json_array();

    for (size_t i = 0; i < status->n_ingests; i++) {
        json_array_append_new(ingests, json_ingest(status, status->ingests[i]));
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        json_array_append_new(sources, json_source(status, status->sources[i], for_text));
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        json_array_append_new(spokes, json_spoke(status, status->spokes[i], for_text));
    }
    return json_pack("{s:o, s:o, s:o, s:o*, s:o, s:o, s:s*}", "ingests", ingests, "sources", sources, "spokes", spokes,
                     "hubs", status->n_hubs > 0 ? hubs_view_json(status) : NULL, "expiring_certificates",
                     json_expiries(status), "notices", notices_as_json(status), "summary", summary);
}

bool status_is_healthy(const Pb__Status *status)
{
    bool is_healthy = hubs_view_is_healthy(status);

    for (size_t i = 0; i < status->n_ingests; i++) {
        is_healthy = is_healthy && !status_needs_help(status->ingests[i]);
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        is_healthy = is_healthy && !status_needs_help(status->sources[i]);
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        for (size_t k = 0; k < status->spokes[i]->n_sources; k++) {
            is_healthy = is_healthy && !status_needs_help(status->spokes[i]->sources[k]);
        }
    }
    return is_healthy;
}
