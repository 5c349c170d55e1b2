#include "hub/http/dashboard_history.h"

#include "hub/status/status_summary.h"

typedef struct {
    HistoryPoint ring[HISTORY_POINTS];
    size_t count; /* of points ever */
    uint64_t changes;
} Series;

struct DashboardHistory {
    GHashTable *links;
    int64_t uptime_us; /* at the last point */
};

static GHashTable *links_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static char *key_of(const char *source, const char *spoke)
{
    return g_strconcat(source, "/", spoke, NULL);
}

DashboardHistory *dashboard_history_new(void)
{
    DashboardHistory *history = g_new0(DashboardHistory, 1);

    history->links = links_new();
    return history;
}

void dashboard_history_free(DashboardHistory *history)
{
    g_hash_table_unref(history->links);
    g_free(history);
}

/* Moves the link's series over from `before`. */
static void record_link(DashboardHistory *history, GHashTable *before, const char *spoke, const Pb__FeedStatus *feed,
                        double seconds)
{
    const uint64_t changes = feed->total != NULL ? status_changes(feed->total) : feed->changes;
    char *key = key_of(feed->report->source, spoke);
    g_autofree void *old_key = NULL;
    void *found = NULL;
    const gboolean is_known = g_hash_table_steal_extended(before, key, &old_key, &found);
    Series *series = is_known ? found : g_new0(Series, 1);
    const double rate = is_known && seconds > 0 ? (double)(changes - series->changes) / seconds : 0;

    series->ring[series->count++ % HISTORY_POINTS] =
        (HistoryPoint){(float)status_seconds(feed->lag_us), (float)rate, feed->report->state};
    series->changes = changes;
    g_hash_table_insert(history->links, key, series);
}

void dashboard_history_record(DashboardHistory *history, const Pb__Status *status)
{
    g_autoptr(GHashTable) before = history->links;
    const double seconds = status_seconds(status->uptime_us - history->uptime_us);

    history->links = links_new();
    history->uptime_us = status->uptime_us;
    for (size_t i = 0; i < status->n_sources; i++) {
        record_link(history, before, "", status->sources[i], seconds);
        for (size_t k = 0; k < status->n_spokes; k++) {
            record_link(history, before, status->spokes[k]->name, status->spokes[k]->feeds[i], seconds);
        }
    }
}

size_t dashboard_history_read(const DashboardHistory *history, const char *source, const char *spoke,
                              HistoryPoint points[HISTORY_POINTS])
{
    g_autofree char *key = key_of(source, spoke);
    const Series *series = g_hash_table_lookup(history->links, key);
    const size_t count = series != NULL ? MIN(series->count, HISTORY_POINTS) : 0;

    for (size_t i = 0; i < count; i++) {
        points[i] = series->ring[(series->count - count + i) % HISTORY_POINTS];
    }
    return count;
}
