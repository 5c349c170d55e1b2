#include "routing/snapshot/row_matcher.h"

struct RowMatcher {
    const Pb__Table *table;
    CompiledRule *routes;
    LinkGraph *kinship; /* NULL unless the table is one of its plan's */
    uint32_t index;
};

RowMatcher *row_matcher_new(const TableRule *ruling, LinkGraph *kinship, GError **error)
{
    RowMatcher judge = {.table = ruling->table, .routes = table_rule_compile(ruling, error)};

    for (uint32_t i = 0; kinship != NULL && i < kinship->plan->n_tables; i++) {
        if (kinship->plan->tables[i] == ruling->table) {
            judge.kinship = kinship;
            judge.index = i;
        }
    }
    return judge.routes != NULL ? g_memdup2(&judge, sizeof judge) : NULL;
}

void row_matcher_free(RowMatcher *judge)
{
    compiled_rule_free(judge->routes);
    g_free(judge);
}

void row_matcher_add_columns(const RowMatcher *judge, GArray *columns)
{
    g_autofree bool *is_read = g_new0(bool, judge->table->n_columns + 1);
    size_t count = 0;
    const uint32_t *ruled = rule_columns(judge->routes, &count);

    for (size_t i = 0; i < count + columns->len; i++) {
        is_read[i < count ? ruled[i] : g_array_index(columns, uint32_t, i - count)] = true;
    }
    if (judge->kinship != NULL) {
        link_graph_choose_columns(judge->kinship, judge->index, is_read);
    }
    g_array_set_size(columns, 0);
    for (uint32_t i = 0; i < judge->table->n_columns; i++) {
        if (is_read[i]) {
            g_array_append_val(columns, i);
        }
    }
}

bool row_matcher_match(RowMatcher *judge, const Value *row, SpokeSet *set)
{
    if (!rule_match(judge->routes, row, set)) {
        return false;
    }
    *set = judge->kinship != NULL ? link_graph_admit(judge->kinship, judge->index, row, *set) : *set;
    return true;
}
