#include "cli/status_report.h"

#include "base/error.h"
#include "base/listing.h"
#include "base/text.h"
#include "certs/validity.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "proto/position.h"

#include <inttypes.h>

enum {
    LISTED_TABLES = 5
};

static const char *state_name(Pb__State state)
{
    static const char *const names[] = {[PB__STATE__STREAMING] = "streaming",
                                        [PB__STATE__LOADING] = "loading",
                                        [PB__STATE__PAUSED] = "paused",
                                        [PB__STATE__OFFLINE] = "offline",
                                        [PB__STATE__STOPPED] = "stopped"};
    return (size_t)state < G_N_ELEMENTS(names) ? names[state] : "unknown";
}

static char *position_of(const Pb__Report *report)
{
    const uint64_t lsn = position_from_message(report->position).lsn;
    return g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(lsn));
}

static double lag_seconds(const Pb__FeedStatus *feed)
{
    return (double)(MAX(feed->lag_us, 0) / 1000) / 1000;
}

static bool feed_is_well(const Pb__FeedStatus *feed)
{
    return feed->report->state < PB__STATE__OFFLINE && feed->n_problems == 0;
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

static void note_message(GString *notes, const char *who, const char *what, const char *message)
{
    g_autoptr(GError) printable = NULL;

    error_from_peer(&printable, ERROR_PROBLEM, message);
    g_string_append_printf(notes, "%s %s: %s\n", who, what, printable->message);
}

static void note_tables(GString *notes, const char *who, const char *what, char *const *labels, size_t count)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (size_t i = 0; i < MIN(count, LISTED_TABLES); i++) {
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", labels[i]);
    }
    if (count > LISTED_TABLES) {
        g_string_append_printf(list, " and %zu more", count - LISTED_TABLES);
    }
    if (count > 0) {
        note_message(notes, who, what, list->str);
    }
}

typedef struct {
    GString *rows;
    GString *notes;
    int name_columns;
    int source_columns;
} Page;

static void add_row(const Page *page, const char *const cells[6])
{
    g_string_append_printf(page->rows, "%-7s  %-*s  %-*s  %-9s  %-13s  %s\n", cells[0], page->name_columns, cells[1],
                           page->source_columns, cells[2], cells[3], cells[4], cells[5]);
}

static void note_unrouted(GString *notes, const Pb__FeedStatus *feed)
{
    for (size_t i = 0; i < MIN(feed->n_unrouted, LISTED_TABLES); i++) {
        const Pb__UnroutedRows *unrouted = feed->unrouted[i];
        listing_append_line(notes,
                            "%s has rows for no spoke: %" PRIu64 " when it was last scanned, and %" PRIu64
                            " inserted or updated since the hub started",
                            unrouted->table, unrouted->rows, unrouted->changes);
    }
    if (feed->n_unrouted > LISTED_TABLES) {
        listing_append_line(notes, "so have %zu more tables, which --json lists", feed->n_unrouted - LISTED_TABLES);
    }
}

static void add_feed(const Page *page, const char *role, const char *name, const Pb__FeedStatus *feed)
{
    const Pb__Report *report = feed->report;
    g_autofree char *who = g_strjoin(" ", role, name, NULL);
    g_autofree char *position = position_of(report);
    g_autofree char *lag = duration_format(lag_seconds(feed));

    add_row(page, (const char *const[]){role, name, report->source, state_name(report->state), position, lag});
    if (report->error[0] != '\0') {
        note_message(page->notes, who, state_name(report->state), report->error);
    }
    for (size_t i = 0; i < feed->n_problems; i++) {
        note_message(page->notes, who, "leaves a table out", feed->problems[i]);
    }
    if (report->waiting_for[0] != '\0') {
        note_message(page->notes, who, "cannot begin a load before the end of", report->waiting_for);
    }
    if (report->gauges != NULL) {
        g_autofree char *held = text_size(report->gauges->wal_held_bytes);
        g_autofree char *room = text_size(report->gauges->room_bytes);
        g_string_append_printf(page->notes, "%s holds %s of WAL on the source, and its trail has room for %s more\n",
                               who, held, room);
    }
    note_unrouted(page->notes, feed);
    note_tables(page->notes, who, "awaits a load of", report->awaiting, report->n_awaiting);
    note_tables(page->notes, who, "keeps the rows of tables that are no longer replicated", report->retired,
                report->n_retired);
}

static void note_expiries(GString *notes, const Pb__Status *status)
{
    for (size_t i = 0; i < status->n_expiries; i++) {
        g_autofree char *when = validity_format(status->expiries[i]->time);
        listing_append_line(notes, "warning: the certificate of %s %s at %s", status->expiries[i]->node,
                            status->expiries[i]->time > validity_now() ? "expires" : "expired", when);
    }
    if (status->n_expiries > 0) {
        listing_append_line(notes, "hint: see `trailhub certs renew --help`");
    }
}

char *status_as_text(const Pb__Status *status)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    Page page = {g_string_new(NULL), notes, sizeof "NAME" - 1, sizeof "SOURCE" - 1};

    for (size_t i = 0; i < status->n_sources; i++) {
        page.source_columns = MAX(page.source_columns, (int)strlen(status->sources[i]->report->source));
        page.name_columns = MAX(page.name_columns, (int)strlen(status->sources[i]->report->source));
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        page.name_columns = MAX(page.name_columns, (int)strlen(status->spokes[i]->name));
    }
    add_row(&page, (const char *const[]){"ROLE", "NAME", "SOURCE", "STATE", "POSITION", "LAG"});
    for (size_t i = 0; i < status->n_sources; i++) {
        add_feed(&page, "capture", status->sources[i]->report->source, status->sources[i]);
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        for (size_t k = 0; k < status->spokes[i]->n_feeds; k++) {
            add_feed(&page, "spoke", status->spokes[i]->name, status->spokes[i]->feeds[k]);
        }
    }
    note_expiries(notes, status);
    g_string_append_printf(page.rows, "%s%s", notes->len > 0 ? "\n" : "", notes->str);
    return g_string_free(page.rows, FALSE);
}

static json_t *json_role(const char *name, const Pb__FeedStatus *feed, double lag)
{
    const Pb__Report *report = feed->report;
    g_autofree char *position = position_of(report);

    return json_pack("{s:o, s:s, s:s, s:f, s:o*}", "name", json_text(name), "state", state_name(report->state),
                     "position", position, "lag_seconds", lag, "error",
                     report->error[0] != '\0' ? json_text(report->error) : NULL);
}

/* A spoke stands as the worst of its feeds does. */
static json_t *json_spoke(const Pb__SpokeStatus *spoke)
{
    const Pb__FeedStatus *worst = spoke->feeds[0];
    json_t *feeds = json_array();
    double lag = 0;

    for (size_t i = 0; i < spoke->n_feeds; i++) {
        const Pb__Report *report = spoke->feeds[i]->report;
        json_t *feed = json_role(report->source, spoke->feeds[i], lag_seconds(spoke->feeds[i]));
        json_object_set_new(feed, "awaiting", json_texts(report->awaiting, report->n_awaiting));
        json_object_set_new(feed, "retired", json_texts(report->retired, report->n_retired));
        json_array_append_new(feeds, feed);
        worst = report->state > worst->report->state ? spoke->feeds[i] : worst;
        lag = MAX(lag, lag_seconds(spoke->feeds[i]));
    }
    json_t *object = json_role(spoke->name, worst, lag);
    json_object_set_new(object, "sources", feeds);
    return object;
}

static json_t *json_unrouted(const Pb__FeedStatus *feed)
{
    json_t *tables = json_array();

    for (size_t i = 0; i < feed->n_unrouted; i++) {
        const Pb__UnroutedRows *unrouted = feed->unrouted[i];
        json_array_append_new(tables, json_pack("{s:o, s:I, s:I}", "table", json_text(unrouted->table), "rows",
                                                (json_int_t)unrouted->rows, "changes", (json_int_t)unrouted->changes));
    }
    return tables;
}

static json_t *json_expiries(const Pb__Status *status)
{
    json_t *expiries = json_array();

    for (size_t i = 0; i < status->n_expiries; i++) {
        g_autofree char *when = validity_format(status->expiries[i]->time);
        json_array_append_new(expiries,
                              json_pack("{s:o, s:s}", "node", json_text(status->expiries[i]->node), "expires", when));
    }
    return expiries;
}

char *status_as_json(const Pb__Status *status)
{
    json_t *sources = json_array();
    json_t *spokes = json_array();

    for (size_t i = 0; i < status->n_sources; i++) {
        const Pb__Report *report = status->sources[i]->report;
        json_t *source = json_role(report->source, status->sources[i], lag_seconds(status->sources[i]));
        json_object_set_new(source, "problems",
                            json_texts(status->sources[i]->problems, status->sources[i]->n_problems));
        if (status->sources[i]->n_unrouted > 0) {
            json_object_set_new(source, "unrouted", json_unrouted(status->sources[i]));
        }
        if (report->waiting_for[0] != '\0') {
            json_object_set_new(source, "load_waits_for", json_text(report->waiting_for));
        }
        if (report->gauges != NULL) {
            json_object_set_new(source, "wal_held_bytes", json_integer((json_int_t)report->gauges->wal_held_bytes));
            json_object_set_new(source, "room_bytes", json_integer((json_int_t)report->gauges->room_bytes));
        }
        json_array_append_new(sources, source);
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        json_array_append_new(spokes, json_spoke(status->spokes[i]));
    }
    g_autoptr(json_t) root = json_pack("{s:o, s:o, s:o}", "sources", sources, "spokes", spokes, "expiring_certificates",
                                       json_expiries(status));
    return json_document(root);
}
