#include "base/text.h"
#include "cli/common/text_table.h"
#include "cli/monitor/status_report.h"

enum {
    MAX_SPOKE_ROWS = 30,
    WORST_SPOKE_ROWS = 10, /* shown if there are more than that */
    MAX_SIMILAR_NOTICES = 6,
    FIRST_SIMILAR_NOTICES = 3, /* shown if there are more than that */
};

typedef struct {
    const char *spoke;
    const json_t *agent;
} SpokeRow;

static void add_duration(TextTable *grid, const json_t *object, const char *key, const char *suffix)
{
    const json_t *seconds = json_object_get(object, key);
    g_autofree char *text = text_duration(json_real_value(seconds));

    text_table_add(grid, "%s%s", json_is_real(seconds) ? text : "-", json_is_real(seconds) ? suffix : "");
}

/* `agent` has the source's name and the position; `stage` the state, trail and hop; `lag` the lag and its level. */
static void add_row(TextTable *grid, const char *role, const char *name, const json_t *agent, const json_t *stage,
                    const json_t *lag)
{
    const json_int_t trail_bytes = json_int_at(stage, "trail_bytes");
    g_autofree char *trail = text_size((uint64_t)trail_bytes);
    const char *position = json_string_value(json_object_get(agent, "position"));

    text_table_add_texts(grid, role, name, json_text_at(agent, "name"), json_text_at(stage, "state"),
                         position != NULL ? position : "-", trail_bytes > 0 ? trail : "-", NULL);
    add_duration(grid, stage, "checkpoint_age_seconds", " ago");
    if (json_is_null(json_object_get(agent, "lag_seconds"))) {
        text_table_add_texts(grid, "-", "-", NULL);
        return;
    }
    g_autofree char *hop = text_duration(json_real_value(json_object_get(stage, "hop_seconds")));
    text_table_add(grid, "%s", hop);
    add_duration(grid, lag, "lag_seconds",
                 json_text_is(lag, "lag_level", "alarm")     ? " (ALARM)"
                 : json_text_is(lag, "lag_level", "warning") ? " (warning)"
                                                             : "");
}

static int compare_worst_first(const void *left_row, const void *right_row)
{
    const json_t *left = ((const SpokeRow *)left_row)->agent;
    const json_t *right = ((const SpokeRow *)right_row)->agent;
    const int by_rank = (int)(json_int_at(right, "rank") - json_int_at(left, "rank"));
    const double by_lag =
        json_real_value(json_object_get(right, "lag_seconds")) - json_real_value(json_object_get(left, "lag_seconds"));

    return by_rank != 0 ? by_rank : (by_lag > 0) - (by_lag < 0);
}

/* Returns how many rows it has left out. */
static guint add_spokes(TextTable *grid, const json_t *spokes)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SpokeRow));

    JSON_FOR_EACH (spoke, spokes) {
        JSON_FOR_EACH (agent, json_object_get(spoke, "sources")) {
            const SpokeRow row = {json_text_at(spoke, "name"), agent};
            g_array_append_val(rows, row);
        }
    }
    const guint shown = rows->len > MAX_SPOKE_ROWS ? WORST_SPOKE_ROWS : rows->len;
    if (shown < rows->len) {
        g_array_sort(rows, compare_worst_first);
    }
    for (guint i = 0; i < shown; i++) {
        const SpokeRow *row = &g_array_index(rows, SpokeRow, i);
        add_row(grid, "spoke", row->spoke, row->agent, row->agent, row->agent);
    }
    return rows->len - shown;
}

static void append_table(GString *text, const json_t *report)
{
    const json_t *sources = json_object_get(report, "sources");
    g_autoptr(TextTable) grid = text_table_new("lllllrrrl", "ROLE", "NAME", "SOURCE", "STATE", "POSITION", "TRAIL",
                                               "CHECKPOINT", "HOP", "LAG", NULL);

    JSON_FOR_EACH (ingest, json_object_get(report, "ingests")) {
        add_row(grid, "ingest", json_text_at(ingest, "name"), ingest, ingest, ingest);
    }
    JSON_FOR_EACH (source, sources) {
        add_row(grid, "capture", json_text_at(source, "name"), source, source, json_object_get(source, "capture"));
        if (json_object_get(source, "hub") != NULL) {
            add_row(grid, "hub", "-", source, json_object_get(source, "hub"), source);
        }
    }
    const guint left_out = add_spokes(grid, json_object_get(report, "spokes"));
    text_table_append_to(grid, text);
    if (left_out > 0) {
        text_append_line(text, "and %u more that are no worse; --json lists them", left_out);
    }
    JSON_FOR_EACH (source, sources) {
        const json_int_t bytes = json_int_at(json_object_get(source, "hub"), "row_store_bytes");
        g_autofree char *size = text_size((uint64_t)bytes);

        if (bytes > 0) {
            text_append_line(text, "the hub's row store for %s uses %s", json_text_at(source, "name"), size);
        }
    }
}

static bool are_similar(const json_t *left, const json_t *right)
{
    return json_text_is(left, "severity", json_text_at(right, "severity")) &&
           json_text_is(left, "role", json_text_at(right, "role")) &&
           json_text_is(left, "kind", json_text_at(right, "kind"));
}

/* Appends the notice at `first` and the similar ones after it. Returns the index of the next notice. */
static size_t append_similar_notices(GString *text, const json_t *notices, size_t first)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    size_t end = first;

    while (end < json_array_size(notices) &&
           are_similar(json_array_get(notices, first), json_array_get(notices, end))) {
        end++;
    }
    const size_t shown_end = end - first > MAX_SIMILAR_NOTICES ? first + FIRST_SIMILAR_NOTICES : end;
    for (size_t i = first; i < end; i++) {
        const json_t *notice = json_array_get(notices, i);
        if (i < shown_end) {
            g_string_append_printf(text, "%s\n", json_text_at(notice, "message"));
        } else if (json_text_is(notice, "role", "spoke")) {
            g_ptr_array_add(others, (void *)json_text_at(notice, "name"));
        }
    }
    if (shown_end < end) {
        g_autofree char *names = text_list(others, TEXT_LIST_BRIEF);
        text_append_line(text, "and %zu more like that, which --json lists%s%s", end - shown_end,
                         others->len > 0 ? ": " : "", names);
    }
    return end;
}

static void append_source_notes(GString *text, const json_t *source)
{
    const char *name = json_text_at(source, "name");
    const json_t *load = json_object_get(source, "load");

    if (json_int_at(load, "estimated_rows") > 0) {
        text_append_line(text, "a snapshot of %s is in progress: %lld of about %lld rows", name,
                         json_int_at(load, "rows"), json_int_at(load, "estimated_rows"));
    }
    if (json_object_get(source, "room_bytes") != NULL) {
        g_autofree char *held = text_size((uint64_t)json_int_at(source, "wal_held_bytes"));
        g_autofree char *room = text_size((uint64_t)json_int_at(source, "room_bytes"));
        text_append_line(text, "capture %s holds %s of WAL on the source, and its trail has room for %s more", name,
                         held, room);
    }
}

static void append_ingest_notes(GString *text, const json_t *ingest)
{
    const char *place = json_string_value(json_object_get(ingest, "place"));
    const char *committed = json_string_value(json_object_get(ingest, "committed"));

    if (place != NULL) {
        text_append_line(text, "ingest %s has applied its feed up to %s%s%s", json_text_at(ingest, "name"), place,
                         committed != NULL ? ", which Oracle committed at " : "", committed != NULL ? committed : "");
    }
}

char *status_as_text(const json_t *report)
{
    const json_t *sources = json_object_get(report, "sources");
    const json_t *notices = json_object_get(report, "notices");
    GString *text = g_string_new(NULL);
    g_autoptr(GString) notes = g_string_new(NULL);

    text_append_line(text, "%s", json_text_at(report, "summary"));
    /* A standby reports on no agents. */
    if (json_array_size(sources) + json_array_size(json_object_get(report, "ingests")) > 0) {
        append_table(text, report);
    }
    for (size_t i = 0; i < json_array_size(notices);) {
        i = append_similar_notices(notes, notices, i);
    }
    JSON_FOR_EACH (ingest, json_object_get(report, "ingests")) {
        append_ingest_notes(notes, ingest);
    }
    JSON_FOR_EACH (source, sources) {
        append_source_notes(notes, source);
    }
    g_string_append_printf(text, "%s%s", notes->len > 0 ? "\n" : "", notes->str);
    return g_string_free(text, FALSE);
}
