#include "routing/judge.h"

struct Judge {
    const Pb__Table *table;
    Routes *routes;
    Kinship *kinship; /* NULL unless the table is one of its plan's */
    uint32_t index;
};

Judge *judge_new(const Ruling *ruling, Kinship *kinship, GError **error)
{
    Judge judge = {.table = ruling->table, .routes = ruling_compile(ruling, error)};

    for (uint32_t i = 0; kinship != NULL && i < kinship->plan->n_tables; i++) {
        if (kinship->plan->tables[i] == ruling->table) {
            judge.kinship = kinship;
            judge.index = i;
        }
    }
    return judge.routes != NULL ? g_memdup2(&judge, sizeof judge) : NULL;
}

void judge_free(Judge *judge)
{
    routes_free(judge->routes);
    g_free(judge);
}

void judge_add_columns(const Judge *judge, GArray *columns)
{
    g_autofree bool *is_read = g_new0(bool, judge->table->n_columns + 1);
    size_t count = 0;
    const uint32_t *ruled = routes_columns(judge->routes, &count);

    for (size_t i = 0; i < count + columns->len; i++) {
        is_read[i < count ? ruled[i] : g_array_index(columns, uint32_t, i - count)] = true;
    }
    if (judge->kinship != NULL) {
        kinship_choose_columns(judge->kinship, judge->index, is_read);
    }
    g_array_set_size(columns, 0);
    for (uint32_t i = 0; i < judge->table->n_columns; i++) {
        if (is_read[i]) {
            g_array_append_val(columns, i);
        }
    }
}

bool judge_row(Judge *judge, const Value *row, SpokeSet *set)
{
    if (!routes_match(judge->routes, row, set)) {
        return false;
    }
    *set = judge->kinship != NULL ? kinship_admit(judge->kinship, judge->index, row, *set) : *set;
    return true;
}
