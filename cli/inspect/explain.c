#include "capture/explain/explain.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/config_check.h"
#include "cli/common/text_table.h"
#include "cli/common/value_text.h"
#include "cli/inspect/explain_presence.h"
#include "config/identifier.h"
#include "plan/capture_config.h"
#include "plan/table.h"
#include "proto/message.h"
#include "routing/compile/vars.h"

enum {
    SHOWN_SPOKES = 10, /* of those that get the row, and of the others */
    SHOWN_VALUES = 8
};

static void given_clear(void *data)
{
    g_free(((GivenValue *)data)->column);
}

/* The values are borrowed from the invocation. */
static GArray *read_values(const Invocation *invocation, GError **error)
{
    const char *null = invocation->null != NULL ? invocation->null : "NULL";
    g_autoptr(GArray) given = g_array_new(FALSE, FALSE, sizeof(GivenValue));

    g_array_set_clear_func(given, given_clear);
    for (char **word = invocation->arguments + 1; *word != NULL; word++) {
        const char *at = *word;
        g_autofree char *column = identifier_take(&at);
        if (column == NULL || *at != '=') {
            error_set(error, ERROR_CONFIG, "%s is not COLUMN=VALUE", *word);
            error_hint(error,
                       "write the column as in SQL and the value without quotes, as in country=France or country=%s",
                       null);
            return NULL;
        }
        const GivenValue value = {g_steal_pointer(&column), strcmp(at + 1, null) != 0 ? (char *)at + 1 : NULL};
        g_array_append_val(given, value);
    }
    return g_steal_pointer(&given);
}

/* Uses only the configuration, so a wildcard counts even if the source has no such table. */
static bool may_list(const ConfigSource *source, const TableName *name)
{
    for (guint i = 0; i < source->tables->len; i++) {
        const Pb__TableSpec *entry = &((const ConfigTable *)source->tables->pdata[i])->spec;
        if (strcmp(entry->schema, name->schema) == 0 &&
            (entry->name[0] == '\0' || strcmp(entry->name, name->name) == 0)) {
            return true;
        }
    }
    return false;
}

static const ConfigSource *choose_source(const Invocation *invocation, const TableName *name, GError **error)
{
    const Config *config = invocation->config;
    const ConfigSource *chosen = config->sources->pdata[0];
    unsigned count = 0;

    if (invocation->source_name != NULL) {
        return config_source(config, invocation->source_name, error);
    }
    for (guint i = 0; i < config->sources->len; i++) {
        if (may_list(config->sources->pdata[i], name)) {
            chosen = config->sources->pdata[i];
            count++;
        }
    }
    if (count == 1 || config->sources->len == 1) {
        return chosen;
    }
    error_set(error, ERROR_CONFIG, "%s an entry for %s", count == 0 ? "no source has" : "several sources have",
              invocation->arguments[0]);
    error_hint(error, "choose a source with --source");
    return NULL;
}

/* NULL if the spoke does not have the var, which is allowed for the `otherwise` spoke. */
static json_t *var_json(const Node *var, const Pb__Spoke *spoke)
{
    g_autoptr(json_t) values = json_array();

    for (size_t i = 0; i < var_count(var, spoke); i++) {
        const char *value = var_value(var, spoke, i);
        json_array_append_new(values, value != NULL ? json_text(value) : json_null());
    }
    return json_incref(var->kind == NODE_LIST_VAR ? values : json_array_get(values, 0));
}

static json_t *spokes_json(const Explanation *explanation, const char *rule)
{
    g_autoptr(Arena) arena = arena_new();
    const Syntax *syntax = syntax_parse(arena, rule, NULL);
    json_t *spokes = json_array();

    for (size_t i = 0; i < explanation->spec->n_spokes; i++) {
        const Pb__Spoke *spoke = explanation->spec->spokes[i];
        json_t *vars = json_object();
        for (guint k = 0; syntax != NULL && !vars_are_all_missing(syntax, spoke) && k < syntax->vars->len; k++) {
            const Node *var = syntax->vars->pdata[k];
            json_object_set_new(vars, var->var_spelling, var_json(var, spoke));
        }
        json_array_append_new(spokes,
                              json_pack("{s:o, s:b, s:o}", "name", json_text(spoke->name), "gets",
                                        explanation->trace.gets != NULL && explanation->trace.gets[i], "vars", vars));
    }
    return spokes;
}

static json_t *chain_json(const Explanation *explanation)
{
    json_t *links = json_array();

    for (guint i = 0; i < explanation->trace.links->len; i++) {
        const AnchorRow *link = &g_array_index(explanation->trace.links, AnchorRow, i);
        json_t *spokes = json_array();

        for (size_t k = 0; k < explanation->spec->n_spokes; k++) {
            if (link->gets[k]) {
                json_array_append_new(spokes, json_text(explanation->spec->spokes[k]->name));
            }
        }
        json_array_append_new(links, json_pack("{s:i, s:s, s:o, s:o?, s:o?, s:o}", "depth", (int)link->depth, "link",
                                               link->is_parent ? "follow" : "referenced_by", "table",
                                               json_text(link->table->label), "row",
                                               link->row != NULL ? values_json(link->table, link->row) : NULL, "rule",
                                               json_optional_text(link->table->routing->where), "spokes", spokes));
    }
    return json_pack("{s:o, s:b}", "chain", links, "chain_is_cut_short", explanation->trace.is_cut_short);
}

static json_t *row_json(const GivenRow *row)
{
    const Pb__Table *table = row->table->table;

    json_t *fetched = json_array();
    json_t *excluded = json_array();
    json_t *map = json_object();

    for (size_t i = 0; i < table->n_columns; i++) {
        if (row->is_fetched[i]) {
            json_array_append_new(fetched, json_text(table->columns[i]->name));
        }
    }
    for (size_t i = 0; i < table->routing->n_excluded; i++) {
        json_array_append_new(excluded, json_text(table->routing->excluded[i]->name));
    }
    for (size_t i = 0; i < table->n_map; i++) {
        json_object_set_new(map, table->map[i]->column, json_text(table->map[i]->expression));
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "row", values_json(table, row->values), "fetched", fetched, "target",
                     json_text(table_target(table).label), "withheld", excluded, "map", map);
}

static json_t *explain_json(const Explanation *explanation, const char *source)
{
    static const char *const verdicts[] = {
        [VERDICT_UNLISTED] = "unlisted", [VERDICT_SKIPPED] = "skipped",     [VERDICT_NO_RULE] = "no_rule",
        [VERDICT_MATCHED] = "matched",   [VERDICT_OTHERWISE] = "otherwise", [VERDICT_UNROUTED] = "unrouted",
        [VERDICT_FOLLOWS] = "follows"};
    const Pb__TableSpec none = PB__TABLE_SPEC__INIT;
    const Pb__TableSpec *entry = explanation->spec->n_tables > 0 ? explanation->spec->tables[0] : &none;
    json_t *root = json_pack("{s:o, s:o, s:s, s:o?, s:o?, s:o?}", "source", json_text(source), "table",
                             json_text(explanation->label), "verdict", verdicts[explanation->verdict], "place",
                             json_optional_text(entry->where[0] != '\0' ? entry->where_place : entry->place), "rule",
                             json_optional_text(entry->where), "otherwise", json_optional_text(entry->otherwise));

    if (explanation->row != NULL) {
        json_object_update_new(root, row_json(explanation->row));
    }
    if (explanation->verdict == VERDICT_FOLLOWS) {
        json_object_update_new(root, chain_json(explanation));
    }
    json_object_set_new(root, "spokes", spokes_json(explanation, entry->where));
    return root;
}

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
    const char *yes = json_text_is(root, "verdict", "otherwise") ? "otherwise" : "yes";
    text_table_add_texts(grid, json_text_at(spoke, "name"), json_true_at(spoke, "gets") ? yes : "no",
                         text->len > 0 ? text->str : "-", NULL);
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

static void explain_append_text(GString *text, const json_t *root)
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
    if (json_object_get(root, "search") != NULL) {
        presence_append_text(text, root);
    }
}

bool command_explain(const Invocation *invocation, GError **error)
{
    const Config *config = invocation->config;
    g_auto(TableName) name = {0};

    if (!config_check_has_sources(config, error) || !table_name_parse(invocation->arguments[0], &name, error)) {
        return false;
    }
    if (name.name == NULL) {
        return error_set(error, ERROR_CONFIG, "explain needs one table, not the wildcard %s", invocation->arguments[0]);
    }
    g_autoptr(GArray) given = read_values(invocation, error);
    const ConfigSource *source = given != NULL ? choose_source(invocation, &name, error) : NULL;
    if (source != NULL && config_is_migration(config, source)) {
        return error_set(error, ERROR_PROBLEM, "there are no spokes, so no row goes further than the copy");
    }
    g_autoptr(Dsn) dsn = source != NULL ? dsn_resolve(config, &source->dsn, error) : NULL;
    if (dsn == NULL) {
        return false;
    }
    g_autoptr(Pb__Spec) spec = spec_from_config(config, source);
    g_autoptr(Explanation) explanation = explanation_make(dsn, spec, &name, given, error);
    if (explanation == NULL) {
        return false;
    }
    g_autoptr(json_t) report = explain_json(explanation, source->name);
    if (explanation->row != NULL) {
        presence_add(report, invocation, explanation, source->name);
    }
    report_print(report, invocation->json, explain_append_text);
    return true;
}
