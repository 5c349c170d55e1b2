#include "hub/http/dashboard.h"

#include "base/error.h"
#include "hub/status/hubs_view.h"
#include "hub/status/notices.h"
#include "hub/status/status_summary.h"

#include <inttypes.h>
#include <jansson.h>

/* In place of a spoke's name, for the link from a feed to its copy. No spoke can have this name. */
#define INGEST_LINK ":ingest"

enum {
    MOST_HISTORIES = 32
};

typedef struct {
    float lag_seconds;
    float changes_per_second;
    Pb__State state;
} HistoryPoint;

typedef struct {
    HistoryPoint ring[HISTORY_POINTS];
    size_t count; /* of all points so far */
    uint64_t changes;
} Series;

struct DashboardHistory {
    GHashTable *links; /* from "source/spoke" to its Series */
    int64_t uptime_us; /* at the last point */
};

DashboardHistory *dashboard_history_new(void)
{
    DashboardHistory *history = g_new0(DashboardHistory, 1);

    history->links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_rc_box_release);
    return history;
}

void dashboard_history_free(DashboardHistory *history)
{
    g_hash_table_unref(history->links);
    g_free(history);
}

/* Continues the link's series from `before`, if it is there. */
static void record_link(DashboardHistory *history, GHashTable *before, const char *spoke, const Pb__AgentStatus *agent,
                        double seconds)
{
    const uint64_t changes = agent->total != NULL ? status_changes(agent->total) : agent->changes;
    char *key = g_strconcat(agent->report->source, "/", spoke, NULL);
    Series *known = g_hash_table_lookup(before, key);
    Series *series = known != NULL ? g_rc_box_acquire(known) : g_rc_box_new0(Series);
    const double rate =
        known != NULL && seconds > 0 && changes >= series->changes ? (double)(changes - series->changes) / seconds : 0;

    series->ring[series->count++ % HISTORY_POINTS] =
        (HistoryPoint){(float)status_seconds(agent->lag_us), (float)rate, agent->report->state};
    series->changes = changes;
    g_hash_table_insert(history->links, key, series);
}

void dashboard_history_record(DashboardHistory *history, const Pb__Status *status)
{
    g_autoptr(GHashTable) before = history->links;
    const double seconds = status_seconds(status->uptime_us - history->uptime_us);

    history->links = g_hash_table_new_similar(before);
    history->uptime_us = status->uptime_us;
    for (size_t i = 0; i < status->n_ingests; i++) {
        record_link(history, before, INGEST_LINK, status->ingests[i], seconds);
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        record_link(history, before, "", status->sources[i], seconds);
        for (size_t k = 0; k < status->n_spokes; k++) {
            record_link(history, before, status->spokes[k]->name, status->spokes[k]->sources[i], seconds);
        }
    }
}

/* Takes over `root`. */
static char *dump(json_t *root, int digits)
{
    char *text = json_dumps(root, JSON_COMPACT | JSON_REAL_PRECISION((size_t)digits));

    json_decref(root);
    return text;
}

static json_t *describe_load(const Pb__LoadProgress *load)
{
    g_autofree char *table = g_utf8_make_valid(load->table, -1);

    return json_pack("{s:I, s:I, s:s}", "rows", (json_int_t)load->rows, "estimate", (json_int_t)load->estimated_rows,
                     "table", table);
}

static json_t *describe_link(const Pb__Status *status, const char *spoke, const Pb__AgentStatus *agent,
                             uint64_t changes)
{
    static const char *const severities[] = {
        [CONCERN_NONE] = "healthy", [CONCERN_BUSY] = "busy", [CONCERN_WARNING] = "warning", [CONCERN_ERROR] = "error"};

    return json_pack("{s:s, s:s, s:s, s:b, s:s, s:i, s:f, s:s, s:I, s:o*}", "source", agent->report->source, "spoke",
                     spoke, "state", status_state_name(agent->report->state), "diverged",
                     status_diverged(agent->report, NULL) > 0, "severity", severities[status_concern(status, agent)],
                     "concern", (int)status_rank(status, agent), "lag", status_seconds(agent->lag_us), "level",
                     status_level_name(status_lag_level(status, agent->lag_us)), "changes", (json_int_t)changes, "load",
                     agent->load != NULL ? describe_load(agent->load) : NULL);
}

/* Gives each notice its `text` and its `hints`, so that the page need not take a message apart. */
static json_t *describe_notices(const Pb__Status *status)
{
    json_t *notices = notices_as_json(status);

    for (size_t i = 0; i < json_array_size(notices); i++) {
        json_t *notice = json_array_get(notices, i);
        g_auto(GStrv) lines = error_split(json_string_value(json_object_get(notice, "message")));
        json_t *hints = json_array();

        for (char **hint = lines + 1; *hint != NULL; hint++) {
            json_array_append_new(hints, json_string(*hint));
        }
        json_object_update_new(notice, json_pack("{s:s, s:o}", "text", lines[0], "hints", hints));
        json_object_del(notice, "message");
    }
    return notices;
}

static json_t *describe_source(const Pb__Status *status, const Pb__AgentStatus *agent)
{
    const Pb__Gauges *gauges = agent->report->gauges;
    json_t *conn = describe_link(status, "", agent, agent->changes);

    json_object_set_new(conn, "hub", json_string(status_hub_state_name(agent->hub_state)));
    if (gauges != NULL) {
        json_object_set_new(conn, "walBytes", json_integer((json_int_t)gauges->wal_held_bytes));
    }
    return conn;
}

static json_t *describe_ingest(const Pb__Status *status, const Pb__AgentStatus *agent)
{
    const uint64_t scn = status_feed_progress(agent)->scn;
    json_t *link = describe_link(status, INGEST_LINK, agent, agent->changes);

    if (scn != 0) {
        json_object_set_new(link, "scn", json_sprintf("%" PRIu64, scn));
    }
    return link;
}

char *dashboard_overview(const Pb__Status *status)
{
    g_autofree char *summary = status_summary(status);
    json_t *ingests = json_array();
    json_t *sources = json_array();
    json_t *spokes = json_array();

    for (size_t i = 0; i < status->n_ingests; i++) {
        json_array_append_new(ingests, describe_ingest(status, status->ingests[i]));
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        json_array_append_new(sources, describe_source(status, status->sources[i]));
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        for (size_t k = 0; k < status->spokes[i]->n_sources; k++) {
            const Pb__AgentStatus *agent = status->spokes[i]->sources[k];
            json_array_append_new(spokes,
                                  describe_link(status, status->spokes[i]->name, agent, status_changes(agent->total)));
        }
    }
    return dump(json_pack("{s:s, s:f, s:s, s:o, s:o, s:o, s:o, s:o}", "version", TRAILHUB_VERSION, "uptime",
                          status_seconds(status->uptime_us), "summary", summary, "ingests", ingests, "sources", sources,
                          "spokes", spokes, "hubs", hubs_view_json(status), "notices", describe_notices(status)),
                12);
}

static json_t *describe_series(const Series *series)
{
    json_t *array = json_array();

    for (size_t i = series->count - MIN(series->count, HISTORY_POINTS); i < series->count; i++) {
        const HistoryPoint *point = &series->ring[i % HISTORY_POINTS];
        json_array_append_new(array, json_pack("[f, f, s]", (double)point->lag_seconds,
                                               (double)point->changes_per_second, status_state_name(point->state)));
    }
    return array;
}

char *dashboard_charts(const DashboardHistory *history, const char *links)
{
    g_auto(GStrv) names = g_strsplit(links, ",", MOST_HISTORIES + 1);
    json_t *found = json_object();

    for (size_t i = 0; i < MOST_HISTORIES && names[i] != NULL; i++) {
        const Series *series = g_hash_table_lookup(history->links, names[i]);
        if (series != NULL) {
            json_object_set_new(found, names[i], describe_series(series));
        }
    }
    return dump(json_pack("{s:i, s:o}", "step", HISTORY_STEP_MS / 1000, "links", found), 4);
}
