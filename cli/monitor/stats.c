#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/json.h"
#include "cli/common/text_table.h"
#include "cli/monitor/status.h"
#include "cli/monitor/status_report.h"
#include "hub/status/status_summary.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *key;
    const char *title;
} COLUMNS[] = {{"inserts", "INSERTS"},   {"updates", "UPDATES"},     {"deletes", "DELETES"},
               {"moves_in", "MOVES IN"}, {"moves_out", "MOVES OUT"}, {"discards", "DISCARDS"}};

static void add_counts(json_t *object, const Pb__Counts *counts, uint64_t discards)
{
    const uint64_t values[G_N_ELEMENTS(COLUMNS)] = {counts->inserts,  counts->updates,   counts->deletes,
                                                    counts->moves_in, counts->moves_out, discards};

    for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++) {
        const json_int_t before = json_integer_value(json_object_get(object, COLUMNS[i].key));
        json_object_set_new(object, COLUMNS[i].key, json_integer(before + (json_int_t)values[i]));
    }
}

static void forget_discards(json_t *counts)
{
    json_object_set_new(counts, "discards", json_null());
}

static json_t *table_in(GTree *tables, const Pb__FeedStatus *feed, char *label)
{
    json_t *table = g_tree_lookup(tables, label);

    if (table == NULL) {
        table = json_pack("{s:o, s:o}", "source", json_text(feed->report->source), "table", json_text(label));
        g_tree_insert(tables, label, table);
    }
    return table;
}

/* A table may have discards from before the hub started, and no changes since. */
static void add_tables(json_t *array, const Pb__FeedStatus *feed)
{
    g_autoptr(GTree) tables = g_tree_new((GCompareFunc)strcmp);

    for (size_t i = 0; i < feed->n_tables; i++) {
        add_counts(table_in(tables, feed, feed->tables[i]->table), feed->tables[i], 0);
    }
    for (size_t i = 0; i < feed->report->n_discards; i++) {
        const Pb__TableDiscards *discards = feed->report->discards[i];
        add_counts(table_in(tables, feed, discards->table), &(Pb__Counts)PB__COUNTS__INIT, discards->total);
    }
    for (GTreeNode *node = g_tree_node_first(tables); node != NULL; node = g_tree_node_next(node)) {
        if (feed->lacks_target_state) {
            forget_discards(g_tree_node_value(node));
        }
        json_array_append_new(array, g_tree_node_value(node));
    }
}

static json_t *describe_spoke(const Pb__SpokeStatus *spoke)
{
    json_t *object = json_pack("{s:o}", "name", json_text(spoke->name));
    g_autoptr(json_t) tables = json_array();
    bool has_tables = true;
    bool lacks_target_state = false;

    for (size_t i = 0; i < spoke->n_feeds; i++) {
        const Pb__FeedStatus *feed = spoke->feeds[i];
        add_counts(object, feed->total != NULL ? feed->total : &(Pb__Counts)PB__COUNTS__INIT,
                   status_discards(feed->report));
        add_tables(tables, feed);
        has_tables = has_tables && feed->has_tables;
        lacks_target_state = lacks_target_state || feed->lacks_target_state;
    }
    if (lacks_target_state) {
        forget_discards(object);
    }
    json_object_set(object, "tables", has_tables ? tables : json_null());
    return object;
}

static json_t *describe(const Pb__Status *status)
{
    json_t *sources = json_array();
    json_t *spokes = json_array();

    for (size_t i = 0; i < status->n_sources; i++) {
        const Pb__FeedStatus *source = status->sources[i];
        json_array_append_new(sources,
                              json_pack("{s:o, s:I, s:o}", "name", json_text(source->report->source), "changes",
                                        (json_int_t)source->changes, "unrouted", status_unrouted_json(source)));
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        json_array_append_new(spokes, describe_spoke(status->spokes[i]));
    }
    return json_pack("{s:f, s:o, s:o}", "seconds", status_seconds(status->uptime_us), "sources", sources, "spokes",
                     spokes);
}

static void add_row(TextTable *grid, const json_t *spoke, const char *table, const json_t *counts)
{
    text_table_add(grid, "%s", json_text_at(spoke, "name"));
    text_table_add(grid, "%s", table);
    for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++) {
        const json_t *count = json_object_get(counts, COLUMNS[i].key);
        if (json_is_null(count)) {
            text_table_add(grid, "-");
        } else {
            text_table_add(grid, "%" JSON_INTEGER_FORMAT, json_integer_value(count));
        }
    }
}

static void append_spokes(GString *text, const json_t *spokes)
{
    g_autoptr(TextTable) grid = text_table_new("llrrrrrr");
    bool lacks_tables = false;

    text_table_add_texts(grid, "SPOKE", "TABLE", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++) {
        text_table_add(grid, "%s", COLUMNS[i].title);
    }
    for (size_t i = 0; i < json_array_size(spokes); i++) {
        const json_t *spoke = json_array_get(spokes, i);
        const json_t *tables = json_object_get(spoke, "tables");
        for (size_t k = 0; k < json_array_size(tables); k++) {
            add_row(grid, spoke, json_text_at(json_array_get(tables, k), "table"), json_array_get(tables, k));
        }
        if (json_array_size(tables) != 1) {
            add_row(grid, spoke, "(all)", spoke);
        }
        lacks_tables = lacks_tables || json_is_null(tables);
    }
    text_table_append_to(grid, text);
    if (lacks_tables) {
        text_append_line(text, "there are too many tables to list for every spoke: trailhub stats SPOKE");
    }
}

static char *as_text(const Pb__Status *status, const json_t *root)
{
    g_autofree char *uptime = text_duration(status_seconds(status->uptime_us));
    GString *text = g_string_new(NULL);

    append_spokes(text, json_object_get(root, "spokes"));
    text_append_line(g_string_append_c(text, '\n'), "counted since the hub started, %s ago; discards are of all time",
                     uptime);
    for (size_t i = 0; i < status->n_sources; i++) {
        const Pb__FeedStatus *source = status->sources[i];
        text_append_line(text, "changes from %s: %" PRIu64, source->report->source, source->changes);
        for (size_t k = 0; k < source->n_unrouted; k++) {
            text_append_line(text, "unrouted in %s: %" PRIu64 " inserted or updated, and %" PRIu64 " at the last scan",
                             source->unrouted[k]->table, source->unrouted[k]->changes, source->unrouted[k]->rows);
        }
    }
    return g_string_free(text, FALSE);
}

static bool check_spokes(const Invocation *invocation, const Pb__Status *status, GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < status->n_spokes; i++) {
        g_hash_table_add(known, status->spokes[i]->name);
    }
    for (size_t i = 0; i < invocation->argument_count; i++) {
        if (!g_hash_table_contains(known, invocation->arguments[i])) {
            error_set(error, ERROR_CONFIG, "the hub has no spoke %s", invocation->arguments[i]);
            return error_hint(error, "`trailhub stats` lists them all");
        }
    }
    return true;
}

bool command_stats(const Invocation *invocation, GError **error)
{
    Pb__StatusRequest request = PB__STATUS_REQUEST__INIT;

    request.n_spokes = invocation->argument_count;
    request.spokes = invocation->arguments;
    request.wants_tables = true;
    g_autoptr(Pb__Status) status = status_ask(invocation->config, &request, error);
    if (status == NULL || !check_spokes(invocation, status, error)) {
        return false;
    }
    g_autoptr(json_t) root = describe(status);
    g_autofree char *report = invocation->json ? json_document(root) : as_text(status, root);
    (void)fputs(report, stdout);
    return true;
}
