#include "base/error.h"
#include "base/text.h"
#include "cli/common/text_table.h"
#include "cli/operate/verify_report.h"

static void note_problem(GString *notes, const char *spoke, const char *subject, const char *problem)
{
    g_autoptr(GError) printable = NULL;

    error_from_peer(&printable, ERROR_PROBLEM, problem);
    error_prefix(&printable, "spoke %s, %s: ", spoke, subject);
    g_string_append_printf(notes, "%s\n", printable->message);
}

static void note_table(GString *notes, const char *spoke, const json_t *table)
{
    static const char *const kinds[] = {"missing", "extra", "changed"};
    const json_t *samples = json_object_get(table, "samples");
    g_autofree char *columns = json_list_at(samples, "columns");

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const size_t shown = json_array_size(json_object_get(samples, kinds[i]));
        g_autofree char *keys = json_list_at(samples, kinds[i]);
        if (shown > 0) {
            text_append_line(notes, "spoke %s, %s: %s (%s) = %s%s", spoke, json_text_at(table, "table"), kinds[i],
                             columns, keys, (json_int_t)shown < json_int_at(table, kinds[i]) ? ", ..." : "");
        }
    }
    if (json_text_at(table, "problem") != NULL) {
        note_problem(notes, spoke, json_text_at(table, "table"), json_text_at(table, "problem"));
    }
}

static void add_table(TextTable *grid, const char *spoke, const json_t *table)
{
    text_table_add(grid, "%s", spoke);
    text_table_add_members(grid, table, "table", "state", "rows", "missing", "extra", "changed", NULL);
}

/* Tables that are equal share a line. */
static void add_spoke(TextTable *grid, GString *notes, const json_t *spoke)
{
    const char *name = json_text_at(spoke, "name");
    const json_t *tables = json_object_get(spoke, "tables");
    json_int_t rows = 0;
    size_t equal = 0;

    JSON_FOR_EACH (table, tables) {
        if (json_text_is(table, "state", "equal")) {
            equal++;
            rows += json_int_at(table, "rows");
        } else {
            add_table(grid, name, table);
            note_table(notes, name, table);
        }
    }
    JSON_FOR_EACH (problem, json_object_get(spoke, "problems")) {
        g_autofree char *subject = g_strconcat("source ", json_text_at(problem, "source"), NULL);
        g_autoptr(json_t) line = json_pack("{s:s, s:s}", "table", subject, "state", "unverified");
        add_table(grid, name, line);
        note_problem(notes, name, subject, json_text_at(problem, "problem"));
    }
    if (equal > 0) {
        g_autofree char *subject = g_strdup_printf(
            "%zu %stable%s", equal, equal < json_array_size(tables) ? "other " : "", equal == 1 ? "" : "s");
        g_autoptr(json_t) line = json_pack("{s:s, s:s, s:I, s:i, s:i, s:i}", "table", subject, "state", "equal", "rows",
                                           rows, "missing", 0, "extra", 0, "changed", 0);
        add_table(grid, name, line);
    }
}

char *verify_as_text(const json_t *report, bool was_repair)
{
    g_autoptr(TextTable) grid =
        text_table_new("lllrrrr", "SPOKE", "TABLE", "STATE", "ROWS", "MISSING", "EXTRA", "CHANGED", NULL);
    g_autoptr(GString) notes = g_string_new(NULL);
    GString *text = g_string_new(NULL);
    bool can_be_repaired = false;

    JSON_FOR_EACH (spoke, json_object_get(report, "spokes")) {
        add_spoke(grid, notes, spoke);
        can_be_repaired = can_be_repaired || json_text_is(spoke, "state", "different");
    }
    text_table_append_to(grid, text);
    g_string_append_printf(
        text, "%s%s%s", notes->len > 0 ? "\n" : "", notes->str,
        can_be_repaired && !was_repair ? "hint: `trailhub verify --repair` fixes the rows that differ\n" : "");
    return g_string_free(text, FALSE);
}
