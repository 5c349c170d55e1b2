#include "cli/common/value_text.h"
#include "cli/inspect/explain_report.h"
#include "plan/table.h"
#include "routing/compile/vars.h"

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
        json_array_append_new(spokes, json_pack("{s:o, s:b, s:o}", "name", json_text(spoke->name), "gets",
                                                explanation->gets != NULL && explanation->gets[i], "vars", vars));
    }
    return spokes;
}

static json_t *chain_json(const Explanation *explanation)
{
    json_t *links = json_array();

    for (guint i = 0; i < explanation->trace->links->len; i++) {
        const AnchorRow *link = &g_array_index(explanation->trace->links, AnchorRow, i);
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
    return json_pack("{s:o, s:b}", "chain", links, "chain_is_cut_short", explanation->trace->is_cut_short);
}

static json_t *row_json(const GivenRow *row)
{
    const Pb__Table *table = row->table->table;
    json_t *values = values_json(table, row->values);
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
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "row", values, "fetched", fetched, "target",
                     json_text(table_target(table).label), "withheld", excluded, "map", map);
}

json_t *explain_json(const Explanation *explanation, const char *source)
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
