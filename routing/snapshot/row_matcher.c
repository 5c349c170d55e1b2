#include "routing/snapshot/row_matcher.h"

struct RowMatcher {
    const Pb__Table *table;
    CompiledRule *rule;
    LinkGraph *graph; /* NULL if the table is not in the graph's plan */
    uint32_t index;
};

RowMatcher *row_matcher_new(const TableRule *table_rule, LinkGraph *graph, GError **error)
{
    RowMatcher matcher = {.table = table_rule->table, .rule = table_rule_compile(table_rule, error)};

    for (uint32_t i = 0; graph != NULL && i < graph->plan->n_tables; i++) {
        if (graph->plan->tables[i] == table_rule->table) {
            matcher.graph = graph;
            matcher.index = i;
        }
    }
    return matcher.rule != NULL ? g_memdup2(&matcher, sizeof matcher) : NULL;
}

void row_matcher_free(RowMatcher *matcher)
{
    compiled_rule_free(matcher->rule);
    g_free(matcher);
}

void row_matcher_add_columns(const RowMatcher *matcher, GArray *columns)
{
    g_autofree bool *is_read = g_new0(bool, matcher->table->n_columns + 1);
    size_t count = 0;
    const uint32_t *ruled = rule_columns(matcher->rule, &count);

    for (size_t i = 0; i < count + columns->len; i++) {
        is_read[i < count ? ruled[i] : g_array_index(columns, uint32_t, i - count)] = true;
    }
    if (matcher->graph != NULL) {
        link_graph_choose_columns(matcher->graph, matcher->index, is_read);
    }
    g_array_set_size(columns, 0);
    for (uint32_t i = 0; i < matcher->table->n_columns; i++) {
        if (is_read[i]) {
            g_array_append_val(columns, i);
        }
    }
}

bool row_matcher_match(RowMatcher *matcher, const Value *row, SpokeSet *set)
{
    if (!rule_match(matcher->rule, row, set)) {
        return false;
    }
    *set = matcher->graph != NULL ? link_graph_route_row(matcher->graph, matcher->index, row, *set) : *set;
    return true;
}
