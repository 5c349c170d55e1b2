#include "hub/http/metrics.h"

#include "hub/status/status_summary.h"

#include <inttypes.h>
#include <stdbool.h>

/* A family's samples must stand together, so each gathers its own. */
typedef enum {
    BUILD,
    UPTIME,
    LAG_WARNING_AT,
    LAG_ALARM_AT,
    EXPIRY,
    CAPTURE_STATE,
    CAPTURE_HELD,
    CAPTURE_LAG,
    CAPTURE_CHECKPOINT,
    CAPTURE_TRAIL,
    CAPTURE_ROOM,
    SOURCE_WAL,
    SOURCE_TRANSACTION,
    SOURCE_SKEW,
    SOURCE_PROBLEMS,
    SOURCE_CHANGES,
    UNROUTED,
    LOAD_ROWS,
    LOAD_ESTIMATE,
    HUB_LAG,
    HUB_CHECKPOINT,
    HUB_TRAIL,
    HUB_ROW_STORE,
    SPOKE_STATE,
    SPOKE_HELD,
    SPOKE_LAG,
    SPOKE_CHECKPOINT,
    SPOKE_TRAIL,
    SPOKE_BACKLOG,
    SPOKE_AWAITING,
    SPOKE_DIVERGED,
    SPOKE_DISCARDS,
    SPOKE_CHANGES,
    FAMILIES,
} MetricFamily;

/* Those whose names end in _total are counters, and the others gauges. */
static const struct {
    const char *name;
    const char *help;
} DESCRIPTIONS[FAMILIES] = {
    [BUILD] = {"build_info", "The hub's release."},
    [UPTIME] = {"hub_uptime_seconds", "Time since the hub started."},
    [LAG_WARNING_AT] = {"lag_warning_seconds", "hub.lag_warning in the file."},
    [LAG_ALARM_AT] = {"lag_alarm_seconds", "hub.lag_alarm in the file."},
    [EXPIRY] = {"certificate_expiry_timestamp_seconds", "The end of a certificate that is near it, or past it."},
    [CAPTURE_STATE] = {"capture_state", "1 for the state that the capture is in."},
    [CAPTURE_HELD] = {"capture_held", "1 while the operator has paused the capture."},
    [CAPTURE_LAG] = {"capture_lag_seconds", "Age of the oldest commit that the capture has not read."},
    [CAPTURE_CHECKPOINT] = {"capture_checkpoint_age_seconds", "Time since the capture last synced more of its trail."},
    [CAPTURE_TRAIL] = {"capture_trail_bytes", "Size of the capture's trail."},
    [CAPTURE_ROOM] = {"capture_room_bytes", "How much more the capture's trail can take."},
    [SOURCE_WAL] = {"source_wal_held_bytes", "WAL that the slot holds on the source."},
    [SOURCE_TRANSACTION] = {"source_oldest_transaction_seconds",
                            "Age of the oldest open transaction that has written."},
    [SOURCE_SKEW] = {"source_clock_skew_seconds", "How far the source's clock is ahead of the hub's."},
    [SOURCE_PROBLEMS] = {"source_problem_tables", "Tables that cannot be replicated."},
    [SOURCE_CHANGES] = {"source_changes_total", "Changes of rows that the hub has taken from the source."},
    [UNROUTED] = {"unrouted_changes_total", "Inserts and updates whose row matches no spoke."},
    [LOAD_ROWS] = {"load_rows", "Rows of the load that is under way, so far."},
    [LOAD_ESTIMATE] = {"load_estimated_rows", "Rows of the load that is under way, in all."},
    [HUB_LAG] = {"hub_lag_seconds", "Age of the oldest commit that the hub has not routed."},
    [HUB_CHECKPOINT] = {"hub_checkpoint_age_seconds", "Time since the hub's last checkpoint."},
    [HUB_TRAIL] = {"hub_trail_bytes", "Size of the hub's inbound trail."},
    [HUB_ROW_STORE] = {"hub_row_store_bytes", "Size of the hub's row store."},
    [SPOKE_STATE] = {"spoke_state", "1 for the state that the spoke is in."},
    [SPOKE_HELD] = {"spoke_held", "1 while the operator has paused the spoke."},
    [SPOKE_LAG] = {"spoke_lag_seconds", "Age of the oldest commit that the spoke lacks."},
    [SPOKE_CHECKPOINT] = {"spoke_checkpoint_age_seconds", "Time since the spoke last committed."},
    [SPOKE_TRAIL] = {"spoke_trail_bytes", "Size of the spoke's trail on the hub."},
    [SPOKE_BACKLOG] = {"spoke_backlog_bytes", "Size of the segments of that trail which the spoke still needs."},
    [SPOKE_AWAITING] = {"spoke_awaiting_tables", "Tables that await a load."},
    [SPOKE_DIVERGED] = {"spoke_diverged_tables", "Tables that have diverged by a discard or a skip."},
    [SPOKE_DISCARDS] = {"spoke_discards_total", "Changes that the spoke has passed over."},
    [SPOKE_CHANGES] = {"spoke_changes_total", "Changes of rows that the hub has routed to the spoke."},
};

/* The samples so far, and the labels of the next. */
typedef struct {
    GString *families[FAMILIES];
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

static void add_text(const MetricsPage *page, MetricFamily family, const char *value)
{
    const bool has_labels = page->labels->len > 0;
    const char *const pieces[] = {"trailhub_",
                                  DESCRIPTIONS[family].name,
                                  has_labels ? "{" : "",
                                  page->labels->str,
                                  has_labels ? "} " : " ",
                                  value,
                                  "\n"};

    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_string_append(page->families[family], pieces[i]);
    }
}

static void add(const MetricsPage *page, MetricFamily family, uint64_t value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    g_snprintf(text, sizeof text, "%" PRIu64, value);
    add_text(page, family, text);
}

static void add_seconds(const MetricsPage *page, MetricFamily family, int64_t duration_us)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    add_text(page, family, g_ascii_formatd(text, sizeof text, "%.3f", (double)duration_us / G_USEC_PER_SEC));
}

static void add_labelled(const MetricsPage *page, MetricFamily family, const char *label, const char *text,
                         uint64_t value)
{
    const size_t length = page->labels->len;

    add_label(page->labels, label, text);
    add(page, family, value);
    g_string_truncate(page->labels, length);
}

static void add_state(const MetricsPage *page, MetricFamily family, Pb__State present)
{
    for (Pb__State state = PB__STATE__STREAMING; state <= PB__STATE__STOPPED; state++) {
        add_labelled(page, family, "state", status_state_name(state), state == present);
    }
}

static void add_stage(const MetricsPage *page, MetricFamily checkpoint, MetricFamily trail, const Pb__Stage *stage)
{
    if (stage->checkpoint_age_us >= 0) {
        add_seconds(page, checkpoint, stage->checkpoint_age_us);
    }
    add(page, trail, stage->trail_bytes);
}

static void add_gauges(const MetricsPage *page, const Pb__FeedStatus *source)
{
    const Pb__Gauges *gauges = source->report->gauges;
    int64_t oldest_us = 0;

    for (size_t i = 0; i < gauges->n_transactions; i++) {
        oldest_us = MAX(oldest_us, gauges->transactions[i]->age_us);
    }
    add_stage(page, CAPTURE_CHECKPOINT, CAPTURE_TRAIL, source->stage);
    add(page, CAPTURE_ROOM, gauges->room_bytes);
    add(page, SOURCE_WAL, gauges->wal_held_bytes);
    add_seconds(page, SOURCE_TRANSACTION, oldest_us);
    add_seconds(page, SOURCE_SKEW, source->skew_us);
}

static void add_source(const MetricsPage *page, const Pb__FeedStatus *source)
{
    add_label(g_string_truncate(page->labels, 0), "source", source->report->source);
    add_state(page, CAPTURE_STATE, source->report->state);
    add(page, CAPTURE_HELD, source->paused_by_operator != 0);
    add_seconds(page, CAPTURE_LAG, status_capture_lag_us(source));
    if (source->report->gauges != NULL) {
        add_gauges(page, source);
    }
    add(page, SOURCE_PROBLEMS, source->n_problems);
    add(page, SOURCE_CHANGES, source->changes);
    for (size_t i = 0; i < source->n_unrouted; i++) {
        add_labelled(page, UNROUTED, "table", source->unrouted[i]->table, source->unrouted[i]->changes);
    }
    if (source->load != NULL) {
        add(page, LOAD_ROWS, source->load->rows);
        add(page, LOAD_ESTIMATE, source->load->estimated_rows);
    }
    add_seconds(page, HUB_LAG, source->lag_us);
    add_stage(page, HUB_CHECKPOINT, HUB_TRAIL, source->hub);
    add(page, HUB_ROW_STORE, source->row_store_bytes);
}

static void add_ledger(const MetricsPage *page, const Pb__Report *report)
{
    g_autoptr(GPtrArray) diverged = g_ptr_array_new();

    status_add_diverged(report, diverged);
    add(page, SPOKE_AWAITING, report->n_needs_load);
    add(page, SPOKE_DIVERGED, diverged->len);
    add(page, SPOKE_DISCARDS, status_discards(report));
}

static void add_feed(const MetricsPage *page, const char *spoke, const Pb__FeedStatus *feed)
{
    add_label(g_string_truncate(page->labels, 0), "source", feed->report->source);
    add_label(page->labels, "spoke", spoke);
    add_state(page, SPOKE_STATE, feed->report->state);
    add(page, SPOKE_HELD, feed->paused_by_operator != 0);
    add_seconds(page, SPOKE_LAG, feed->lag_us);
    add_stage(page, SPOKE_CHECKPOINT, SPOKE_TRAIL, feed->stage);
    add(page, SPOKE_BACKLOG, feed->backlog_bytes);
    if (!feed->lacks_target_state) {
        add_ledger(page, feed->report);
    }
    add_labelled(page, SPOKE_CHANGES, "operation", "insert", feed->total->inserts);
    add_labelled(page, SPOKE_CHANGES, "operation", "update", feed->total->updates);
    add_labelled(page, SPOKE_CHANGES, "operation", "delete", feed->total->deletes);
    add_labelled(page, SPOKE_CHANGES, "operation", "move_in", feed->total->moves_in);
    add_labelled(page, SPOKE_CHANGES, "operation", "move_out", feed->total->moves_out);
}

static void add_hub(const MetricsPage *page, const Pb__Status *status)
{
    add_labelled(page, BUILD, "version", TRAILHUB_VERSION, 1);
    add_seconds(page, UPTIME, status->uptime_us);
    add_seconds(page, LAG_WARNING_AT, (int64_t)status->lag_warning_ms * 1000);
    add_seconds(page, LAG_ALARM_AT, (int64_t)status->lag_alarm_ms * 1000);
    for (size_t i = 0; i < status->n_expiries; i++) {
        add_labelled(page, EXPIRY, "node", status->expiries[i]->node, (uint64_t)status->expiries[i]->time);
    }
}

char *metrics_of(const Pb__Status *status)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    GString *text = g_string_new(NULL);
    MetricsPage page = {.labels = labels};

    for (size_t i = 0; i < FAMILIES; i++) {
        page.families[i] = g_string_new(NULL);
    }
    add_hub(&page, status);
    for (size_t i = 0; i < status->n_sources; i++) {
        add_source(&page, status->sources[i]);
        for (size_t k = 0; k < status->n_spokes; k++) {
            add_feed(&page, status->spokes[k]->name, status->spokes[k]->feeds[i]);
        }
    }
    for (size_t i = 0; i < FAMILIES; i++) {
        g_autoptr(GString) samples = page.families[i];
        const char *name = DESCRIPTIONS[i].name;
        g_string_append_printf(text, "# HELP trailhub_%s %s\n# TYPE trailhub_%s %s\n", name, DESCRIPTIONS[i].help, name,
                               g_str_has_suffix(name, "_total") ? "counter" : "gauge");
        g_string_append_len(text, samples->str, (gssize)samples->len);
    }
    return g_string_free(text, FALSE);
}
