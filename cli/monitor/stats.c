#include "base/text.h"
#include "cli/common/client.h"
#include "cli/common/text_table.h"
#include "cli/monitor/status_report.h"
#include "config/errors.h"
#include "hub/status/status_summary.h"

static void add_counts(json_t *object, const Pb__Counts *counts, uint64_t discards)
{
    static const char *const keys[] = {"inserts", "updates", "deletes", "moves_in", "moves_out", "discards"};
    const uint64_t values[] = {counts->inserts,  counts->updates,   counts->deletes,
                               counts->moves_in, counts->moves_out, discards};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        json_object_set_new(object, keys[i], json_integer(json_int_at(object, keys[i]) + (json_int_t)values[i]));
    }
}

static json_t *table_in(GTree *tables, const Pb__AgentStatus *agent, char *label)
{
    json_t *table = g_tree_lookup(tables, label);

    if (table == NULL) {
        table = json_pack("{s:o, s:o}", "source", json_text(agent->report->source), "table", json_text(label));
        g_tree_insert(tables, label, table);
    }
    return table;
}

/* A table may have discards from before the hub started, and no changes since. */
static void add_tables(json_t *array, const Pb__AgentStatus *agent)
{
    g_autoptr(GTree) tables = g_tree_new((GCompareFunc)strcmp);

    for (size_t i = 0; i < agent->n_tables; i++) {
        add_counts(table_in(tables, agent, agent->tables[i]->table), agent->tables[i], 0);
    }
    for (size_t i = 0; i < agent->report->n_discards; i++) {
        const Pb__TableDiscards *discards = agent->report->discards[i];
        add_counts(table_in(tables, agent, discards->table), &(Pb__Counts)PB__COUNTS__INIT, discards->total);
    }
    for (GTreeNode *node = g_tree_node_first(tables); node != NULL; node = g_tree_node_next(node)) {
        if (agent->lacks_target_state) {
            json_object_set_new(g_tree_node_value(node), "discards", json_null());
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

    for (size_t i = 0; i < spoke->n_sources; i++) {
        const Pb__AgentStatus *agent = spoke->sources[i];
        add_counts(object, agent->total != NULL ? agent->total : &(Pb__Counts)PB__COUNTS__INIT,
                   status_discards(agent->report));
        add_tables(tables, agent);
        has_tables = has_tables && agent->has_tables;
        lacks_target_state = lacks_target_state || agent->lacks_target_state;
    }
    if (lacks_target_state) {
        json_object_set_new(object, "discards", json_null());
    }
    json_object_set(object, "tables", has_tables ? tables : json_null());
    return object;
}

static json_t *describe_ingest(const Pb__AgentStatus *ingest)
{
    const bool is_known = !ingest->lacks_target_state;

    return json_pack("{s:o, s:I, s:o?, s:o?}", "name", json_text(ingest->report->source), "changes",
                     (json_int_t)ingest->changes, "transactions",
                     is_known ? json_integer((json_int_t)status_feed_progress(ingest)->transactions) : NULL, "discards",
                     is_known ? json_integer((json_int_t)status_discards(ingest->report)) : NULL);
}

static json_t *describe(const Pb__Status *status)
{
    json_t *ingests = json_array();
    json_t *sources = json_array();
    json_t *spokes = json_array();

    for (size_t i = 0; i < status->n_ingests; i++) {
        json_array_append_new(ingests, describe_ingest(status->ingests[i]));
    }
    for (size_t i = 0; i < status->n_sources; i++) {
        const Pb__AgentStatus *source = status->sources[i];
        json_array_append_new(sources,
                              json_pack("{s:o, s:I, s:o}", "name", json_text(source->report->source), "changes",
                                        (json_int_t)source->changes, "unrouted", status_unrouted_json(source)));
    }
    for (size_t i = 0; i < status->n_spokes; i++) {
        json_array_append_new(spokes, describe_spoke(status->spokes[i]));
    }
    return json_pack("{s:f, s:o, s:o, s:o}", "seconds", status_seconds(status->uptime_us), "ingests", ingests,
                     "sources", sources, "spokes", spokes);
}

static void add_row(TextTable *grid, const json_t *spoke, const char *table, const json_t *counts)
{
    text_table_add_texts(grid, json_text_at(spoke, "name"), table, NULL);
    text_table_add_members(grid, counts, "inserts", "updates", "deletes", "moves_in", "moves_out", "discards", NULL);
}

static void append_spokes(GString *text, const json_t *spokes)
{
    g_autoptr(TextTable) grid = text_table_new("llrrrrrr", "SPOKE", "TABLE", "INSERTS", "UPDATES", "DELETES",
                                               "MOVES IN", "MOVES OUT", "DISCARDS", NULL);
    bool lacks_tables = false;

    JSON_FOR_EACH (spoke, spokes) {
        const json_t *tables = json_object_get(spoke, "tables");
        JSON_FOR_EACH (table, tables) {
            add_row(grid, spoke, json_text_at(table, "table"), table);
        }
        if (json_array_size(tables) != 1) {
            add_row(grid, spoke, "(all)", spoke);
        }
        lacks_tables = lacks_tables || json_is_null(tables);
    }
    text_table_append_to(grid, text);
    if (lacks_tables) {
        text_append_line(text, "there are too many tables to list for every spoke; use: trailhub stats SPOKE");
    }
}

static void append_routed(GString *text, const json_t *report)
{
    g_autofree char *uptime = text_duration(json_real_value(json_object_get(report, "seconds")));

    append_spokes(text, json_object_get(report, "spokes"));
    g_string_append_printf(text, "\ncounted since the hub started, %s ago; discards include earlier runs\n", uptime);
    JSON_FOR_EACH (source, json_object_get(report, "sources")) {
        text_append_line(text, "changes from %s: %lld", json_text_at(source, "name"), json_int_at(source, "changes"));
        JSON_FOR_EACH (table, json_object_get(source, "unrouted")) {
            text_append_line(text, "unrouted in %s: %lld inserted or updated, and %lld at the last scan",
                             json_text_at(table, "table"), json_int_at(table, "changes"), json_int_at(table, "rows"));
        }
    }
}

static void append_ingests(GString *text, const json_t *ingests)
{
    g_autoptr(TextTable) grid = text_table_new("lrrr", "INGEST", "CHANGES", "TRANSACTIONS", "DISCARDS", NULL);

    JSON_FOR_EACH (ingest, ingests) {
        text_table_add_members(grid, ingest, "name", "changes", "transactions", "discards", NULL);
    }
    text_table_append_to(grid, text);
    g_string_append(text, "\nchanges are counted since the ingest started; the rest includes earlier runs\n");
}

static void append_text(GString *text, const json_t *report)
{
    const json_t *ingests = json_object_get(report, "ingests");

    if (json_array_size(json_object_get(report, "sources")) > 0) {
        append_routed(text, report);
        g_string_append(text, json_array_size(ingests) > 0 ? "\n" : "");
    }
    if (json_array_size(ingests) > 0) {
        append_ingests(text, ingests);
    }
}

static bool check_spokes(const Invocation *invocation, const Pb__Status *status, GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < status->n_spokes; i++) {
        g_hash_table_add(known, status->spokes[i]->name);
    }
    for (size_t i = 0; i < invocation->argument_count; i++) {
        if (!g_hash_table_contains(known, invocation->arguments[i])) {
            g_autofree char *shown = config_safe_name(invocation->arguments[i]);
            error_set(error, ERROR_CONFIG, "the hub has no spoke %s", shown);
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
    g_autoptr(Pb__Status) status = client_ask_status(invocation->config, &request, error);
    if (status == NULL || !check_spokes(invocation, status, error)) {
        return false;
    }
    g_autoptr(json_t) report = describe(status);
    report_print(report, invocation->json, append_text);
    return true;
}
