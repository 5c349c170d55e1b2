#include "hub/state/blocked_tables.h"

#include "plan/table_links.h"

static void add_dependent_tables(GHashTable *blocked, const Pb__Plan *plan)
{
    g_autoptr(GArray) order = plan_by_rank(plan);

    for (guint i = 0; i < order->len; i++) {
        const Pb__Table *table = plan->tables[g_array_index(order, uint32_t, i)];

        for (size_t k = 0; k < table->routing->n_links; k++) {
            const int64_t anchor = plan_find_anchor(plan, table, table->routing->links[k]);
            void *busy = anchor >= 0 ? g_hash_table_lookup(blocked, plan->tables[anchor]->label) : NULL;

            if (busy != NULL) {
                g_hash_table_insert(blocked, table->label, busy);
            }
        }
    }
}

GHashTable *blocked_tables_find(const HubSource *source, BlockedFilter filter)
{
    const Pb__Report *report = source->capture.report;
    GHashTable *blocked = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; report != NULL && i < report->n_busy_tables; i++) {
        if (filter == BLOCKED_ALL || !report->busy_tables[i]->is_due) {
            g_hash_table_insert(blocked, report->busy_tables[i]->table, report->busy_tables[i]);
        }
    }
    if (g_hash_table_size(blocked) > 0 && source->routing.cut != NULL) {
        add_dependent_tables(blocked, source->routing.cut->plan);
    }
    return blocked;
}

GPtrArray *blocked_tables_omit(const HubSource *source, BlockedFilter filter, char *const *labels, size_t count)
{
    g_autoptr(GHashTable) blocked = count > 0 ? blocked_tables_find(source, filter) : NULL;
    GPtrArray *others = g_ptr_array_sized_new((guint)count);

    for (size_t i = 0; i < count; i++) {
        if (!g_hash_table_contains(blocked, labels[i])) {
            g_ptr_array_add(others, labels[i]);
        }
    }
    return others;
}

const char *blocked_tables_cause(const HubSource *source, char *const *labels, size_t count)
{
    g_autoptr(GHashTable) blocked = count > 0 ? blocked_tables_find(source, BLOCKED_ALL) : NULL;
    const Pb__BusyTable *busy = NULL;

    for (size_t i = 0; busy == NULL && i < count && g_hash_table_size(blocked) > 0; i++) {
        busy = g_hash_table_lookup(blocked, labels[i]);
    }
    return busy != NULL ? busy->cause : NULL;
}

void blocked_tables_omit_postponed(const HubSource *source, const Pb__Report *spoke, GPtrArray *labels)
{
    g_autoptr(GHashTable) blocked = spoke->n_postponed > 0 ? blocked_tables_find(source, BLOCKED_ALL) : NULL;
    const bool waits = blocked != NULL && blocked_tables_cause(source, spoke->needs_load, spoke->n_needs_load) != NULL;
    guint index = 0;

    for (size_t i = 0; waits && i < spoke->n_postponed; i++) {
        /* One that is blocked itself must still be tried. */
        if (!g_hash_table_contains(blocked, spoke->postponed[i]) &&
            g_ptr_array_find_with_equal_func(labels, spoke->postponed[i], g_str_equal, &index)) {
            g_ptr_array_remove_index(labels, index);
        }
    }
}
