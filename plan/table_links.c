#include "plan/table_links.h"

#include "proto/message.h"

int64_t plan_find_anchor(const Pb__Plan *plan, const Pb__Table *table, const Pb__TableLink *link)
{
    for (size_t i = 0; i < plan->n_tables; i++) {
        if (plan->tables[i]->oid == link->anchor && plan->tables[i]->routing->rank < table->routing->rank &&
            table->routing->rank <= MAX_RANK) {
            return (int64_t)i;
        }
    }
    return -1;
}

void table_clear_links(Pb__Table *table)
{
    while (table->routing->n_links > 0) {
        message_free(table->routing->links[--table->routing->n_links]);
    }
    g_clear_pointer(&table->routing->links, g_free);
    table->routing->rank = 0;
}

bool tables_have_same_links(const Pb__Table *one, const Pb__Table *other)
{
    bool same = one->routing->n_links == other->routing->n_links && one->routing->rank == other->routing->rank &&
                one->routing->is_anchor == other->routing->is_anchor;

    for (size_t i = 0; same && i < one->routing->n_links; i++) {
        same = message_equal(one->routing->links[i], other->routing->links[i]);
    }
    return same;
}

static int compare_ranks(const void *left, const void *right, void *context)
{
    const Pb__Plan *plan = context;
    const uint32_t one = plan->tables[*(const uint32_t *)left]->routing->rank;
    const uint32_t other = plan->tables[*(const uint32_t *)right]->routing->rank;

    return (one > other) - (one < other);
}

GArray *plan_by_rank(const Pb__Plan *plan)
{
    GArray *order = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < plan->n_tables; i++) {
        g_array_append_val(order, i);
    }
    g_array_sort_with_data(order, compare_ranks, (void *)plan);
    return order;
}

void plan_choose_anchors(const Pb__Plan *plan, bool *is_chosen)
{
    g_autoptr(GArray) order = plan_by_rank(plan);

    for (guint i = order->len; i-- > 0;) {
        const uint32_t index = g_array_index(order, uint32_t, i);
        const Pb__Table *table = plan->tables[index];

        for (size_t k = 0; is_chosen[index] && k < table->routing->n_links; k++) {
            const int64_t anchor = plan_find_anchor(plan, table, table->routing->links[k]);

            if (anchor >= 0) {
                is_chosen[anchor] = true;
            }
        }
    }
}
