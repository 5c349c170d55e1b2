#include "hub/http/metrics.h"

#include "hub/status/hubs_view.h"
#include "hub/status/status_summary.h"

#include <inttypes.h>

/* A metric whose name ends in _total is a counter. The others are gauges. */
static const struct {
    const char *name;
    const char *help;
} METRICS[] = {
    {"build_info", "The hub's release."},
    {"hub_uptime_seconds", "Time since the hub started."},
    {"hub_active", "1 while a capture has chosen this one of two hubs."},
    {"hub_ready", "0 while this hub could not take over a source from the other."},
    {"other_hub_reachable", "1 while this hub is connected to the other."},
    {"other_hub_ready", "0 while the other hub could not take over a source from this one."},
    {"other_hub_configuration_differs", "1 while the other hub uses other tables, rules or spokes."},
    {"lag_warning_seconds", "hub.lag_warning in the configuration."},
    {"lag_alarm_seconds", "hub.lag_alarm in the configuration."},
    {"certificate_expiry_timestamp_seconds", "Expiry time of a certificate that expires soon, or has expired."},
    {"ingest_state", "1 for the state that the ingest is in."},
    {"ingest_held", "1 while the operator has paused the ingest."},
    {"ingest_lag_seconds", "How far the copy is behind Oracle, by Oracle's commit times."},
    {"ingest_scn", "SCN of the last transaction that the copy has."},
    {"ingest_commit_timestamp_seconds", "When Oracle committed the last transaction that the copy has."},
    {"ingest_transactions_total", "Transactions of the feed that the copy has committed."},
    {"ingest_changes_total", "Row changes that the ingest has applied since it started."},
    {"ingest_diverged_tables", "Tables of the copy that have diverged because of a discard or a skip."},
    {"ingest_discards_total", "Changes that the ingest has skipped."},
    {"capture_state", "1 for the state that the capture is in."},
    {"capture_held", "1 while the operator has paused the capture."},
    {"capture_lag_seconds", "Age of the oldest commit that the capture has not read."},
    {"capture_checkpoint_age_seconds", "Time since the capture last synced more of its trail."},
    {"capture_trail_bytes", "Size of the capture's trail."},
    {"capture_room_bytes", "Space left for the capture's trail."},
    {"source_wal_held_bytes", "WAL that the slot holds on the source."},
    {"source_oldest_transaction_seconds", "Age of the oldest open transaction that has written."},
    {"source_clock_skew_seconds", "How far the source's clock is ahead of the hub's."},
    {"source_problem_tables", "Tables that cannot be replicated."},
    {"source_changes_total", "Row changes that the hub has received from the source."},
    {"unrouted_changes_total", "Inserts and updates whose row matches no spoke."},
    {"load_rows", "Rows that the running load has copied so far."},
    {"load_estimated_rows", "Estimated total rows of the running load."},
    {"hub_lag_seconds", "Age of the oldest commit that the hub has not routed."},
    {"hub_checkpoint_age_seconds", "Time since the hub's last checkpoint."},
    {"hub_trail_bytes", "Size of the hub's inbound trail."},
    {"hub_row_store_bytes", "Size of the hub's row store."},
    {"spoke_state", "1 for the state that the spoke is in."},
    {"spoke_held", "1 while the operator has paused the spoke."},
    {"spoke_load_failed", "1 while the spoke tries a load again that had stopped it, or that keeps failing."},
    {"spoke_lag_seconds", "Age of the oldest commit that the spoke lacks."},
    {"spoke_checkpoint_age_seconds", "Time since the spoke last committed."},
    {"spoke_trail_bytes", "Size of the spoke's trail on the hub."},
    {"spoke_backlog_bytes", "Size of the trail segments that the spoke still needs."},
    {"spoke_awaiting_tables", "Tables that need to be copied."},
    {"spoke_diverged_tables", "Tables that have diverged because of a discard or a skip."},
    {"spoke_discards_total", "Changes that the spoke has skipped."},
    {"spoke_changes_total", "Row changes that the hub has routed to the spoke."},
};

/* The samples so far, and the labels of the next. */
typedef struct {
    GHashTable *samples; /* from a metric's name to a GString, because its samples must stand together */
    GString *labels;
} MetricsPage;

static void add_label(GString *labels, const char *name, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);

    g_string_append(g_string_append(g_string_append(labels, labels->len > 0 ? "," : ""), name), "=\"");
    for (const char *at = valid; *at != '\0'; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n') {
            g_string_append_c(labels, '\\');
        }
        g_string_append_c(labels, *at == '\n' ? 'n' : *at);
    }
    g_string_append_c(labels, '"');
}

static void add_text(const MetricsPage *page, const char *name, const char *value)
{
    GString *samples = g_hash_table_lookup(page->samples, name);

    g_string_append(g_string_append(samples, "trailhub_"), name);
    if (page->labels->len > 0) {
        g_string_append_c(g_string_append(g_string_append_c(samples, '{'), page->labels->str), '}');
    }
    g_string_append_c(g_string_append(g_string_append_c(samples, ' '), value), '\n');
}

static void add(const MetricsPage *page, const char *name, uint64_t value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    g_snprintf(text, sizeof text, "%" PRIu64, value);
    add_text(page, name, text);
}

static void add_seconds(const MetricsPage *page, const char *name, int64_t duration_us)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    add_text(page, name, g_ascii_formatd(text, sizeof text, "%.3f", (double)duration_us / G_USEC_PER_SEC));
}

static void add_labelled(const MetricsPage *page, const char *name, const char *label, const char *text, uint64_t value)
{
    const size_t length = page->labels->len;

    add_label(page->labels, label, text);
    add(page, name, value);
    g_string_truncate(page->labels, length);
}

static void add_state(const MetricsPage *page, const char *name, Pb__State present)
{
    for (Pb__State state = PB__STATE__STREAMING; state <= PB__STATE__STOPPED; state++) {
        add_labelled(page, name, "state", status_state_name(state), state == present);
    }
}

static void add_stage(const MetricsPage *page, const char *checkpoint, const char *trail, const Pb__Stage *stage)
{
    if (stage->checkpoint_age_us >= 0) {
        add_seconds(page, checkpoint, stage->checkpoint_age_us);
    }
    add(page, trail, stage->trail_bytes);
}

static void add_gauges(const MetricsPage *page, const Pb__AgentStatus *source)
{
    const Pb__Gauges *gauges = source->report->gauges;
    int64_t oldest_us = 0;

    for (size_t i = 0; i < gauges->n_transactions; i++) {
        oldest_us = MAX(oldest_us, gauges->transactions[i]->age_us);
    }
    add_stage(page, "capture_checkpoint_age_seconds", "capture_trail_bytes", source->stage);
    add(page, "capture_room_bytes", gauges->room_bytes);
    add(page, "source_wal_held_bytes", gauges->wal_held_bytes);
    add_seconds(page, "source_oldest_transaction_seconds", oldest_us);
    add_seconds(page, "source_clock_skew_seconds", source->skew_us);
}

static void add_ingest(const MetricsPage *page, const Pb__AgentStatus *ingest)
{
    const Pb__FeedProgress *feed = status_feed_progress(ingest);

    add_label(g_string_truncate(page->labels, 0), "source", ingest->report->source);
    add_state(page, "ingest_state", ingest->report->state);
    add(page, "ingest_held", ingest->paused_by_operator != 0);
    add_seconds(page, "ingest_lag_seconds", ingest->lag_us);
    add(page, "ingest_changes_total", feed->changes);
    if (feed->scn != 0) {
        add(page, "ingest_scn", feed->scn);
    }
    if (feed->committed_us != 0) {
        add_seconds(page, "ingest_commit_timestamp_seconds", feed->committed_us);
    }
    if (!ingest->lacks_target_state) {
        add(page, "ingest_transactions_total", feed->transactions);
        add(page, "ingest_diverged_tables", status_diverged(ingest->report, NULL));
        add(page, "ingest_discards_total", status_discards(ingest->report));
    }
}

static void add_source(const MetricsPage *page, const Pb__AgentStatus *source)
{
    add_label(g_string_truncate(page->labels, 0), "source", source->report->source);
    add_state(page, "capture_state", source->report->state);
    add(page, "capture_held", source->paused_by_operator != 0);
    add_seconds(page, "capture_lag_seconds", status_capture_lag_us(source));
    if (source->report->gauges != NULL) {
        add_gauges(page, source);
    }
    add(page, "source_problem_tables", source->n_problems);
    add(page, "source_changes_total", source->changes);
    for (size_t i = 0; i < source->n_unrouted; i++) {
        add_labelled(page, "unrouted_changes_total", "table", source->unrouted[i]->table, source->unrouted[i]->changes);
    }
    if (source->load != NULL) {
        add(page, "load_rows", source->load->rows);
        add(page, "load_estimated_rows", source->load->estimated_rows);
    }
    add_seconds(page, "hub_lag_seconds", source->lag_us);
    add_stage(page, "hub_checkpoint_age_seconds", "hub_trail_bytes", source->hub);
    add(page, "hub_row_store_bytes", source->row_store_bytes);
}

static void add_spoke(const MetricsPage *page, const char *spoke, const Pb__AgentStatus *agent)
{
    add_label(g_string_truncate(page->labels, 0), "source", agent->report->source);
    add_label(page->labels, "spoke", spoke);
    add_state(page, "spoke_state", agent->report->state);
    add(page, "spoke_held", agent->paused_by_operator != 0);
    add(page, "spoke_load_failed", agent->has_failed_load != 0);
    add_seconds(page, "spoke_lag_seconds", agent->lag_us);
    add_stage(page, "spoke_checkpoint_age_seconds", "spoke_trail_bytes", agent->stage);
    add(page, "spoke_backlog_bytes", agent->backlog_bytes);
    if (!agent->lacks_target_state) {
        add(page, "spoke_awaiting_tables", agent->report->n_needs_load);
        add(page, "spoke_diverged_tables", status_diverged(agent->report, NULL));
        add(page, "spoke_discards_total", status_discards(agent->report));
    }
    add_labelled(page, "spoke_changes_total", "operation", "insert", agent->total->inserts);
    add_labelled(page, "spoke_changes_total", "operation", "update", agent->total->updates);
    add_labelled(page, "spoke_changes_total", "operation", "delete", agent->total->deletes);
    add_labelled(page, "spoke_changes_total", "operation", "move_in", agent->total->moves_in);
    add_labelled(page, "spoke_changes_total", "operation", "move_out", agent->total->moves_out);
}

static void add_both_hubs(const MetricsPage *page, const Pb__HubStatus *own, const Pb__HubStatus *other)
{
    add(page, "hub_active", own->duty == PB__HUB_DUTY__DUTY_ACTIVE);
    add(page, "hub_ready", own->n_unready == 0);
    add(page, "other_hub_reachable", other->absence == NULL);
    if (other->absence == NULL) {
        add(page, "other_hub_ready", other->n_unready == 0);
        add(page, "other_hub_configuration_differs", other->has_other_config != 0);
    }
}

static void add_hub(const MetricsPage *page, const Pb__Status *status)
{
    add_labelled(page, "build_info", "version", TRAILHUB_VERSION, 1);
    add_seconds(page, "hub_uptime_seconds", status->uptime_us);
    add_seconds(page, "lag_warning_seconds", (int64_t)status->lag_warning_ms * 1000);
    add_seconds(page, "lag_alarm_seconds", (int64_t)status->lag_alarm_ms * 1000);
    if (status->n_hubs > 1) {
        add_both_hubs(page, status->hubs[0], status->hubs[1]);
    }
    for (size_t i = 0; i < status->n_expiries; i++) {
        add_labelled(page, "certificate_expiry_timestamp_seconds", "node", status->expiries[i]->node,
                     (uint64_t)status->expiries[i]->time);
    }
}

char *metrics_of(const Pb__Status *status)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    GString *text = g_string_new(NULL);
    const MetricsPage page = {by_name, labels};

    for (size_t i = 0; i < G_N_ELEMENTS(METRICS); i++) {
        g_hash_table_insert(by_name, (char *)METRICS[i].name, g_string_new(NULL));
    }
    add_hub(&page, status);
    for (size_t i = 0; i < status->n_ingests; i++) {
        add_ingest(&page, status->ingests[i]);
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        add_source(&page, status->sources[i]);
        for (size_t k = 0; k < status->n_spokes; k++) {
            add_spoke(&page, status->spokes[k]->name, status->spokes[k]->sources[i]);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(METRICS); i++) {
        const char *name = METRICS[i].name;
        g_autoptr(GString) samples = g_hash_table_lookup(by_name, name);
        g_string_append_printf(text, "# HELP trailhub_%s %s\n# TYPE trailhub_%s %s\n", name, METRICS[i].help, name,
                               g_str_has_suffix(name, "_total") ? "counter" : "gauge");
        g_string_append_len(text, samples->str, (gssize)samples->len);
    }
    return g_string_free(text, FALSE);
}
