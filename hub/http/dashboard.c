#include "hub/http/dashboard.h"

#include "hub/status/notices.h"
#include "hub/status/status_summary.h"

#include <jansson.h>

enum {
    MOST_HISTORIES = 32
};

/* Takes over `root`. */
static char *dump(json_t *root, int digits)
{
    char *text = json_dumps(root, JSON_COMPACT | JSON_REAL_PRECISION((size_t)digits));

    json_decref(root);
    return text;
}

static json_t *describe_link(const Pb__Status *status, const char *spoke, const Pb__FeedStatus *feed, uint64_t changes)
{
    g_autoptr(GPtrArray) diverged = g_ptr_array_new();

    status_add_diverged(feed->report, diverged);
    return json_pack("{s:s, s:s, s:s, s:b, s:i, s:f, s:s, s:I}", "source", feed->report->source, "spoke", spoke,
                     "state", status_state_name(feed->report->state), "diverged", diverged->len > 0, "concern",
                     (int)status_health(status, feed), "lag", status_seconds(feed->lag_us), "level",
                     status_level_name(status_lag_level(status, feed->lag_us)), "changes", (json_int_t)changes);
}

static json_t *describe_source(const Pb__Status *status, const Pb__FeedStatus *feed)
{
    const Pb__Gauges *gauges = feed->report->gauges;
    json_t *conn = describe_link(status, "", feed, feed->changes);

    json_object_set_new(conn, "hub", json_string(status_hub_state_name(feed->hub_state)));
    if (gauges != NULL) {
        json_object_set_new(conn, "walBytes", json_integer((json_int_t)gauges->wal_held_bytes));
    }
    if (feed->load != NULL) {
        json_object_set_new(conn, "load",
                            json_pack("{s:I, s:I}", "rows", (json_int_t)feed->load->rows, "estimate",
                                      (json_int_t)feed->load->estimated_rows));
    }
    return conn;
}

char *dashboard_overview(const Pb__Status *status)
{
    g_autofree char *summary = status_summary(status);
    json_t *sources = json_array();
    json_t *spokes = json_array();

    for (size_t i = 0; i < status->n_sources; i++) {
        json_array_append_new(sources, describe_source(status, status->sources[i]));
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        for (size_t k = 0; k < status->spokes[i]->n_feeds; k++) {
            const Pb__FeedStatus *feed = status->spokes[i]->feeds[k];
            json_array_append_new(spokes,
                                  describe_link(status, status->spokes[i]->name, feed, status_changes(feed->total)));
        }
    }
    return dump(json_pack("{s:s, s:f, s:s, s:o, s:o, s:o}", "version", TRAILHUB_VERSION, "uptime",
                          status_seconds(status->uptime_us), "summary", summary, "sources", sources, "spokes", spokes,
                          "notices", notices_as_json(status)),
                12);
}

static json_t *describe_points(const HistoryPoint *points, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array,
                              json_pack("[f, f, s]", (double)points[i].lag_seconds,
                                        (double)points[i].changes_per_second, status_state_name(points[i].state)));
    }
    return array;
}

char *dashboard_charts(const DashboardHistory *history, const char *links)
{
    g_auto(GStrv) names = g_strsplit(links, ",", MOST_HISTORIES + 1);
    json_t *found = json_object();

    for (size_t i = 0; i < MOST_HISTORIES && names[i] != NULL; i++) {
        g_auto(GStrv) ends = g_strsplit(names[i], "/", 2);
        HistoryPoint points[HISTORY_POINTS];
        const size_t count = g_strv_length(ends) == 2 ? dashboard_history_read(history, ends[0], ends[1], points) : 0;
        if (count > 0) {
            json_object_set_new(found, names[i], describe_points(points, count));
        }
    }
    return dump(json_pack("{s:i, s:o}", "step", HISTORY_STEP_MS / 1000, "links", found), 4);
}
