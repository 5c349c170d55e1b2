#include "cli/setup/check_report.h"

#include "base/text.h"
#include "cli/common/text_table.h"

enum {
    MOST_SPOKE_COLUMNS = 8
};

static void add_identity(TextTable *grid, const json_t *identity)
{
    g_autofree char *columns = json_list_at(identity, "columns");
    const char *index = json_text_at(identity, "index");

    if (columns[0] == '\0') {
        text_table_add(grid, "%s", json_is_object(identity) ? json_text_at(identity, "kind") : "?");
    } else {
        text_table_add(grid, "%s %s%s(%s)", json_text_at(identity, "kind"), index != NULL ? index : "",
                       index != NULL ? " " : "", columns);
    }
}

static void add_logged(TextTable *grid, const json_t *logged)
{
    g_autofree char *columns = json_list_at(logged, "columns");

    if (json_is_object(logged)) {
        text_table_add(grid, "%s%s", json_true_at(logged, "all") ? "all columns" : columns,
                       json_true_at(logged, "in_place") ? "" : " *");
    } else {
        text_table_add(grid, "?");
    }
}

/* `spoke` may be NULL. */
static void add_count(TextTable *grid, const json_t *rows, const json_t *count, const char *spoke)
{
    if (count == NULL) {
        text_table_add(grid, "?");
    } else {
        text_table_add(grid, "%s%s%s%" JSON_INTEGER_FORMAT, spoke != NULL ? spoke : "", spoke != NULL ? ": " : "",
                       json_true_at(rows, "estimated") ? "~" : "", json_integer_value(count));
    }
}

static void append_tables(GString *text, const json_t *tables)
{
    g_autoptr(TextTable) grid = text_table_new("llllr", "TABLE", "IDENTITY", "LOGGED", "BAD_COLUMN", "ROWS", NULL);
    bool needs_prepare = false;
    bool has_estimates = false;

    JSON_FOR_EACH (table, tables) {
        const json_t *rows = json_object_get(table, "rows");
        text_table_add(grid, "%s", json_text_at(table, "name"));
        add_identity(grid, json_object_get(table, "identity"));
        add_logged(grid, json_object_get(table, "logged"));
        text_table_add_members(grid, table, "bad_column", NULL);
        add_count(grid, rows, json_object_get(rows, "total"), NULL);
        needs_prepare = needs_prepare || json_is_false(json_object_get(json_object_get(table, "logged"), "in_place"));
        has_estimates = has_estimates || json_true_at(rows, "estimated");
    }
    g_string_append_c(text, '\n');
    text_table_append_to(grid, text);
    g_string_append(text, needs_prepare ? "* after `trailhub prepare`\n" : "");
    g_string_append(text, has_estimates ? "~ estimated from a sample; --exact reads every row\n" : "");
}

/* Adds a cell for each spoke. With many spokes, it adds the smallest count, the largest, and how many are 0. */
static void add_spoke_counts(TextTable *grid, const json_t *rows, const json_t *spokes)
{
    const json_t *counts = json_object_get(rows, "spokes");
    const char *fewest = json_text_at(json_array_get(spokes, 0), "name");
    const char *most = fewest;
    size_t empty = 0;

    JSON_FOR_EACH (spoke, spokes) {
        const char *name = json_text_at(spoke, "name");
        const json_int_t count = json_int_at(counts, name);
        fewest = count < json_int_at(counts, fewest) ? name : fewest;
        most = count > json_int_at(counts, most) ? name : most;
        empty += count == 0;
        if (json_array_size(spokes) <= MOST_SPOKE_COLUMNS) {
            add_count(grid, rows, json_object_get(counts, name), NULL);
        }
    }
    if (json_array_size(spokes) > MOST_SPOKE_COLUMNS) {
        add_count(grid, rows, json_object_get(counts, fewest), fewest);
        add_count(grid, rows, json_object_get(counts, most), most);
        text_table_add(grid, "%s%zu of %zu", json_true_at(rows, "estimated") ? "~" : "", empty,
                       json_array_size(spokes));
    }
}

static void append_routing(GString *text, const json_t *tables, const json_t *spokes)
{
    const bool is_summary = json_array_size(spokes) > MOST_SPOKE_COLUMNS;
    g_autofree char *alignments = g_strnfill(3 + (is_summary ? 3 : json_array_size(spokes)), 'r');
    alignments[0] = 'l';
    g_autoptr(TextTable) grid = text_table_new(alignments, "ROWS OF", "ON NO SPOKE", "ON SEVERAL", NULL);
    bool has_routed = false;

    if (is_summary) {
        text_table_add_texts(grid, "FEWEST", "MOST", "EMPTY SPOKES", NULL);
    }
    for (size_t i = 0; !is_summary && i < json_array_size(spokes); i++) {
        text_table_add(grid, "%s", json_text_at(json_array_get(spokes, i), "name"));
    }
    JSON_FOR_EACH (table, tables) {
        const json_t *rows = json_object_get(table, "rows");
        if (json_true_at(table, "routed") && json_is_object(rows)) {
            has_routed = true;
            text_table_add(grid, "%s", json_text_at(table, "name"));
            add_count(grid, rows, json_object_get(rows, "on_no_spoke"), NULL);
            add_count(grid, rows, json_object_get(rows, "on_several"), NULL);
            add_spoke_counts(grid, rows, spokes);
        }
    }
    if (has_routed) {
        g_string_append_c(text, '\n');
        text_table_append_to(grid, text);
    }
}

static void append_source(GString *text, const json_t *source, const json_t *spokes)
{
    const json_t *tables = json_object_get(source, "tables");
    const json_t *unmatched = json_object_get(source, "passed_over");

    if (!json_true_at(source, "checked")) {
        text_append_line(text, "source %s: not checked", json_text_at(source, "name"));
        return;
    }
    if (json_true_at(source, "migration")) {
        text_append_line(text, "source %s: PostgreSQL %s; there are no spokes, so it needs no slot and no `prepare`",
                         json_text_at(source, "name"), json_text_at(source, "version"));
        return;
    }
    text_append_line(text, "source %s: PostgreSQL %s, %zu table%s; %s", json_text_at(source, "name"),
                     json_text_at(source, "version"), json_array_size(tables), json_array_size(tables) == 1 ? "" : "s",
                     json_true_at(source, "prepared") ? "prepared" : "run `trailhub prepare`");
    text_append_line(text, "schema changes: %s",
                     json_true_at(source, "event_trigger")
                         ? "by event trigger"
                         : "by polling. PostgreSQL rejects SET UNLOGGED on a published table. If DDL removes a table's "
                           "replica identity, its updates fail until the next poll");
    if (json_array_size(tables) > 0) {
        append_tables(text, tables);
        append_routing(text, tables, spokes);
    }
    g_string_append(text, json_array_size(unmatched) > 0 ? "\nwildcards skip:\n" : "");
    JSON_FOR_EACH (relation, unmatched) {
        text_append_line(text, "  %s (%s)", json_text_at(relation, "name"), json_text_at(relation, "kind"));
    }
}

static void append_feed(GString *text, const char *source, const json_t *feed)
{
    const json_int_t records = json_int_at(feed, "records");
    g_autofree char *read = g_strdup_printf("%" JSON_INTEGER_FORMAT " record%s read", records, records == 1 ? "" : "s");
    const char *outcome = records > 0                                         ? read
                          : json_is_integer(json_object_get(feed, "records")) ? "no records yet"
                                                                              : "reachable";

    text_append_line(text, "feed of %s: %s, %s %s; %s", source, json_text_at(feed, "format"),
                     json_text_at(feed, "transport"), json_text_at(feed, "location"),
                     json_true_at(feed, "reachable") ? outcome : "not reachable");
}

static void append_round_trip(GString *text, const json_t *spoke)
{
    const json_t *types = json_object_get(spoke, "round_trip");
    g_autoptr(TextTable) grid =
        text_table_new("llrrl", "SOURCE TYPE", "TARGET TYPE", "TRIED", "REFUSED", "RESULT", NULL);

    if (json_array_size(types) == 0) {
        return;
    }
    JSON_FOR_EACH (type, types) {
        text_table_add_members(grid, type, "source_type", "target_type", "tried", "refused", NULL);
        text_table_add(grid, "%s", json_true_at(type, "exact") ? "exact" : "FAILED");
    }
    text_append_line(text, "round trip on spoke %s:", json_text_at(spoke, "name"));
    text_table_append_to(grid, text);
    g_string_append_c(text, '\n');
}

void check_append_text(GString *text, const json_t *report)
{
    const json_t *errors = json_object_get(report, "errors");
    const json_t *warnings = json_object_get(report, "warnings");

    JSON_FOR_EACH (source, json_object_get(report, "sources")) {
        if (json_is_object(json_object_get(source, "feed"))) {
            append_feed(text, json_text_at(source, "name"), json_object_get(source, "feed"));
        }
        append_source(text, source, json_object_get(report, "spokes"));
        g_string_append_c(text, '\n');
    }
    JSON_FOR_EACH (spoke, json_object_get(report, "spokes")) {
        append_round_trip(text, spoke);
    }
    /* The errors come last, so that they stay on the screen after a long report. */
    findings_append(text, warnings, true);
    findings_append(text, errors, false);
    g_string_append_printf(text, "%s%zu error%s, %zu warning%s\n",
                           json_array_size(errors) + json_array_size(warnings) > 0 ? "\n" : "", json_array_size(errors),
                           json_array_size(errors) == 1 ? "" : "s", json_array_size(warnings),
                           json_array_size(warnings) == 1 ? "" : "s");
}
