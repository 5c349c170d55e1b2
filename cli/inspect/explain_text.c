#include "base/text.h"
#include "cli/common/text_table.h"
#include "cli/common/value_text.h"
#include "cli/inspect/explain_report.h"

enum {
    SHOWN_SPOKES = 10, /* of those that get the row, and of the others */
    SHOWN_VALUES = 8
};

static void append_list(GString *text, const json_t *values)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);

    JSON_FOR_EACH (value, values) {
        GString *item = g_string_new(NULL);
        value_append(item, value);
        g_ptr_array_add(items, g_string_free(item, FALSE));
    }
    g_autofree char *listing = text_list(items, SHOWN_VALUES);
    g_string_append_printf(text, "[%s]", listing);
}

static void add_spoke(TextTable *grid, const json_t *root, const json_t *spoke)
{
    json_t *vars = json_object_get(spoke, "vars");
    g_autoptr(GString) text = g_string_new(NULL);

    for (void *each = json_object_iter(vars); each != NULL; each = json_object_iter_next(vars, each)) {
        const json_t *value = json_object_iter_value(each);
        g_string_append_printf(text, "%s%s = ", text->len > 0 ? ", " : "", json_object_iter_key(each));
        (json_is_array(value) ? append_list : value_append)(text, value);
    }
    text_table_add(grid, "%s", json_text_at(spoke, "name"));
    text_table_add(grid, "%s",
                   !json_true_at(spoke, "gets")                 ? "no"
                   : json_text_is(root, "verdict", "otherwise") ? "otherwise"
                                                                : "yes");
    text_table_add(grid, "%s", text->len > 0 ? text->str : "-");
}

/* Returns how many it has left out. */
static size_t add_spokes(TextTable *grid, const json_t *root, bool that_get)
{
    size_t count = 0;

    JSON_FOR_EACH (spoke, json_object_get(root, "spokes")) {
        if (json_true_at(spoke, "gets") == that_get && count++ < SHOWN_SPOKES) {
            add_spoke(grid, root, spoke);
        }
    }
    return count - MIN(count, SHOWN_SPOKES);
}

static void append_spokes(GString *text, const json_t *root)
{
    g_autoptr(TextTable) grid = text_table_new("lll", "SPOKE", "GETS IT", "VARS", NULL);

    const size_t getting = add_spokes(grid, root, true);
    const size_t others = add_spokes(grid, root, false);
    text_table_append_to(grid, g_string_append_c(text, '\n'));
    if (getting + others > 0) {
        text_append_line(text, "and %zu more that get it, and %zu that do not; --json lists them all", getting, others);
    }
}

static void append_row(GString *text, const json_t *root)
{
    g_autoptr(GString) row = g_string_new(NULL);
    g_autofree char *fetched = json_list_at(root, "fetched");
    g_autofree char *excluded = json_list_at(root, "withheld");
    json_t *map = json_object_get(root, "map");

    values_append(row, json_object_get(root, "row"));
    if (fetched[0] != '\0') {
        g_string_append_printf(row, "  (%s read from the source)", fetched);
    }
    if (row->len > 0) {
        text_append_line(text, "row       %s", row->str);
    }
    if (json_text_at(root, "rule") != NULL) {
        g_autofree char *rule = g_strstrip(g_strdelimit(g_strdup(json_text_at(root, "rule")), "\n\t", ' '));
        text_append_line(text, "rule      %s  (%s)", rule, json_text_at(root, "place"));
    }
    text_append_line(text, "target    %s", json_text_at(root, "target"));
    if (excluded[0] != '\0') {
        text_append_line(text, "excluded  %s", excluded);
    }
    for (void *each = json_object_iter(map); each != NULL; each = json_object_iter_next(map, each)) {
        text_append_line(text, "map       %s = %s", json_object_iter_key(each),
                         json_string_value(json_object_iter_value(each)));
    }
}

static void append_chain(GString *text, const json_t *root)
{
    const json_t *links = json_object_get(root, "chain");

    g_string_append(text, json_array_size(links) > 0 ? "\n" : "");
    JSON_FOR_EACH (link, links) {
        g_autoptr(GString) row = g_string_new(NULL);
        g_autofree char *spokes = json_list_at(link, "spokes");

        values_append(row, json_object_get(link, "row"));
        text_append_line(text, "%*s%s %s (%s): %s", 2 * (int)json_int_at(link, "depth"), "",
                         json_text_is(link, "link", "follow") ? "follows" : "referenced by",
                         json_text_at(link, "table"), row->len > 0 ? row->str : "no such row",
                         spokes[0] != '\0' ? spokes : "no spoke");
    }
    if (json_true_at(root, "chain_is_cut_short")) {
        text_append_line(text, "there are more linked rows than were checked, so more spokes may get it");
    }
}

static void append_verdict(GString *text, const json_t *root)
{
    const json_t *spokes = json_object_get(root, "spokes");
    const char *place = json_text_at(root, "place");
    g_autoptr(GPtrArray) getting = g_ptr_array_new();

    JSON_FOR_EACH (spoke, spokes) {
        if (json_true_at(spoke, "gets")) {
            g_ptr_array_add(getting, (void *)json_text_at(spoke, "name"));
        }
    }
    g_autofree char *names = text_list(getting, TEXT_LIST_BRIEF);
    if (json_text_is(root, "verdict", "unlisted")) {
        text_append_line(text, "no spoke gets it: the table is not in the configuration");
    } else if (json_text_is(root, "verdict", "skipped")) {
        text_append_line(text, "no spoke gets it: %s skips the table", place);
    } else if (json_text_is(root, "verdict", "no_rule")) {
        text_append_line(text, "every spoke gets it: %s gives the table no rule", place);
    } else if (json_text_is(root, "verdict", "unrouted")) {
        text_append_line(text, "no spoke gets it: the rule matches no spoke, and the table has no `otherwise`");
    } else if (json_text_is(root, "verdict", "follows")) {
        text_append_line(text, "%u of %zu spokes get it through these links%s%s%s", getting->len,
                         json_array_size(spokes), json_text_at(root, "rule") != NULL ? " and its rule" : "",
                         getting->len > 0 ? ": " : "", names);
    } else if (json_text_is(root, "verdict", "otherwise")) {
        text_append_line(text, "%s gets it by `otherwise`: the rule matches no spoke", names);
    } else {
        text_append_line(text, "the rule matches %u of %zu spokes: %s", getting->len, json_array_size(spokes), names);
    }
}

void explain_append_text(GString *text, const json_t *root)
{
    text_append_line(text, "table     %s of source %s", json_text_at(root, "table"), json_text_at(root, "source"));
    if (json_object_get(root, "row") != NULL) {
        append_row(text, root);
    }
    if (json_object_get(root, "row") != NULL && json_text_at(root, "rule") != NULL) {
        append_spokes(text, root);
    }
    append_chain(text, root);
    append_verdict(g_string_append_c(text, '\n'), root);
}
