#include "cli/monitor/status_report.h"

#include "base/text.h"
#include "cli/common/text_table.h"
#include "hub/status/notices.h"
#include "hub/status/status_summary.h"
#include "proto/position.h"

#include <inttypes.h>

enum {
    MOST_ROWS = 30,  /* of spokes, that are all shown, */
    WORST_ROWS = 10, /* and past that */
    LIKE_NOTICES = 3,
    MOST_NOTICES = 6,
};

typedef struct {
    const char *role;
    const char *name;
    const Pb__FeedStatus *feed;
    const char *state;
    const Pb__Stage *stage;
    int64_t lag_us;
    unsigned concern;
} StatusRow;

char *status_position(const Pb__FeedStatus *feed)
{
    const uint64_t lsn = position_from_message(feed->report->position).lsn;
    return g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(lsn));
}

static bool feed_is_well(const Pb__FeedStatus *feed)
{
    return feed->report->state < PB__STATE__OFFLINE && feed->n_problems == 0 && status_server_fault(feed) == NULL &&
           feed->report->sequence_problem[0] == '\0';
}

bool status_is_well(const Pb__Status *status)
{
    bool is_well = true;

    for (size_t i = 0; i < status->n_sources; i++) {
        is_well = is_well && feed_is_well(status->sources[i]);
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        for (size_t k = 0; k < status->spokes[i]->n_feeds; k++) {
            is_well = is_well && feed_is_well(status->spokes[i]->feeds[k]);
        }
    }
    return is_well;
}

static void add_duration(TextTable *grid, int64_t duration_us, const char *suffix)
{
    g_autofree char *text = text_duration(status_seconds(duration_us));

    text_table_add(grid, "%s%s", text, suffix);
}

static void add_row(TextTable *grid, const Pb__Status *status, const StatusRow *row)
{
    static const char *const marks[] = {[LAG_NORMAL] = "", [LAG_WARNING] = " (warning)", [LAG_ALARM] = " (ALARM)"};
    g_autofree char *position = status_position(row->feed);
    g_autofree char *trail = text_size(row->stage->trail_bytes);
    const char *const cells[] = {row->role,  row->name, row->feed->report->source,
                                 row->state, position,  row->stage->trail_bytes > 0 ? trail : "-"};

    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
        text_table_add(grid, "%s", cells[i]);
    }
    if (row->stage->checkpoint_age_us >= 0) {
        add_duration(grid, row->stage->checkpoint_age_us, " ago");
    } else {
        text_table_add(grid, "-");
    }
    if (row->feed->lacks_lag) {
        text_table_add(grid, "-");
        text_table_add(grid, "-");
    } else {
        add_duration(grid, row->stage->hop_us, "");
        add_duration(grid, row->lag_us, marks[status_lag_level(status, row->lag_us)]);
    }
}

static StatusRow agent_row(const char *role, const char *name, const Pb__FeedStatus *feed, int64_t lag_us)
{
    return (StatusRow){role, name, feed, status_state_name(feed->report->state), status_stage(feed->stage), lag_us, 0};
}

static void add_source(TextTable *grid, const Pb__Status *status, const Pb__FeedStatus *feed)
{
    const StatusRow capture = agent_row("capture", feed->report->source, feed, status_capture_lag_us(feed));

    add_row(grid, status, &capture);
    if (feed->hub != NULL) {
        add_row(grid, status,
                &(StatusRow){"hub", "-", feed, status_hub_state_name(feed->hub_state), feed->hub, feed->lag_us, 0});
    }
}

static int compare_rows(const void *left_row, const void *right_row)
{
    const StatusRow *left = left_row;
    const StatusRow *right = right_row;

    return left->concern != right->concern ? (int)right->concern - (int)left->concern
                                           : (right->lag_us > left->lag_us) - (right->lag_us < left->lag_us);
}

/* Returns how many rows it has left out. */
static guint add_spokes(TextTable *grid, const Pb__Status *status)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(StatusRow));

    for (size_t i = 0; i < status->n_spokes; i++) {
        for (size_t k = 0; k < status->spokes[i]->n_feeds; k++) {
            const Pb__FeedStatus *feed = status->spokes[i]->feeds[k];
            StatusRow row = agent_row("spoke", status->spokes[i]->name, feed, feed->lag_us);
            row.concern = status_health(status, feed);
            g_array_append_val(rows, row);
        }
    }
    const guint shown = rows->len > MOST_ROWS ? WORST_ROWS : rows->len;
    if (shown < rows->len) {
        g_array_sort(rows, compare_rows);
    }
    for (guint i = 0; i < shown; i++) {
        add_row(grid, status, &g_array_index(rows, StatusRow, i));
    }
    return rows->len - shown;
}

static void append_table(GString *text, const Pb__Status *status)
{
    g_autoptr(TextTable) grid = text_table_new("lllllrrrl");

    text_table_add_texts(grid, "ROLE", "NAME", "SOURCE", "STATE", "POSITION", "TRAIL", "CHECKPOINT", "HOP", "LAG",
                         NULL);
    for (size_t i = 0; i < status->n_sources; i++) {
        add_source(grid, status, status->sources[i]);
    }
    const guint left_out = add_spokes(grid, status);
    text_table_append_to(grid, text);
    if (left_out > 0) {
        text_append_line(text, "and %u more that stand no worse, which --json lists", left_out);
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        g_autofree char *size = text_size(status->sources[i]->row_store_bytes);

        if (status->sources[i]->row_store_bytes > 0) {
            text_append_line(text, "the hub's row store for %s has %s", status->sources[i]->report->source, size);
        }
    }
}

static bool are_alike(const Notice *left, const Notice *right)
{
    return left->severity == right->severity && g_strcmp0(left->role, right->role) == 0 &&
           strcmp(left->kind, right->kind) == 0;
}

static void append_like_notices(GString *text, Notice *const *notices, guint count)
{
    const guint shown = count > MOST_NOTICES ? LIKE_NOTICES : count;
    g_autoptr(GPtrArray) others = g_ptr_array_new();

    for (guint i = 0; i < count; i++) {
        if (i < shown) {
            g_string_append_printf(text, "%s\n", notices[i]->message);
        } else if (g_strcmp0(notices[i]->role, "spoke") == 0) {
            g_ptr_array_add(others, (void *)notices[i]->name);
        }
    }
    if (shown < count) {
        g_autofree char *names = text_list(others, TEXT_LIST_BRIEF);
        text_append_line(text, "and %u more like that, which --json lists%s%s", count - shown,
                         others->len > 0 ? ": " : "", names);
    }
}

static void append_notices(GString *text, const Pb__Status *status)
{
    g_autoptr(GPtrArray) notices = notices_of(status);

    for (guint first = 0, end = 0; first < notices->len; first = end) {
        while (end < notices->len && are_alike(notices->pdata[first], notices->pdata[end])) {
            end++;
        }
        append_like_notices(text, (Notice *const *)&notices->pdata[first], end - first);
    }
}

static void append_gauges(GString *text, const Pb__FeedStatus *source)
{
    const Pb__Report *report = source->report;

    if (source->load != NULL && source->load->estimated_rows > 0) {
        text_append_line(text, "a snapshot of %s is under way: %" PRIu64 " of about %" PRIu64 " rows", report->source,
                         source->load->rows, source->load->estimated_rows);
    }
    if (report->gauges != NULL) {
        g_autofree char *held = text_size(report->gauges->wal_held_bytes);
        g_autofree char *room = text_size(report->gauges->room_bytes);
        text_append_line(text, "capture %s holds %s of WAL on the source, and its trail has room for %s more",
                         report->source, held, room);
    }
}

char *status_as_text(const Pb__Status *status)
{
    g_autofree char *summary = status_summary(status);
    GString *text = g_string_new(NULL);
    g_autoptr(GString) notes = g_string_new(NULL);

    text_append_line(text, "%s", summary);
    append_table(text, status);
    append_notices(notes, status);
    for (size_t i = 0; i < status->n_sources; i++) {
        append_gauges(notes, status->sources[i]);
    }
    g_string_append_printf(text, "%s%s", notes->len > 0 ? "\n" : "", notes->str);
    return g_string_free(text, FALSE);
}
