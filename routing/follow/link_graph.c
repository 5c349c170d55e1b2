#include "routing/follow/link_graph.h"

#include "plan/table_links.h"

LinkGraph *link_graph_new(const Pb__Plan *plan, GError **error)
{
    g_autoptr(LinkGraph) kinship = g_new(LinkGraph, 1);

    *kinship = (LinkGraph){plan, g_new0(TableLinks, plan->n_tables + 1),
                           g_ptr_array_new_with_free_func((GDestroyNotify)follow_link_free),
                           link_workspace_new(plan->n_spokes), NULL};
    for (size_t i = 0; i < plan->n_tables; i++) {
        kinship->tables[i] = (TableLinks){g_ptr_array_new(), g_ptr_array_new()};
    }
    for (uint32_t i = 0; i < plan->n_tables; i++) {
        for (size_t k = 0;
             table_is_in_row_store(plan->tables[i]) && !plan->tables[i]->is_lost && k < plan->tables[i]->n_links; k++) {
            FollowLink *bond = follow_link_new(plan, i, k, error);

            if (bond == NULL) {
                return NULL;
            }
            g_ptr_array_add(kinship->bonds, bond);
            g_ptr_array_add(kinship->tables[i].takes, bond);
            g_ptr_array_add(kinship->tables[bond->anchor].is_anchor, bond);
        }
    }
    return g_steal_pointer(&kinship);
}

void link_graph_free(LinkGraph *kinship)
{
    for (size_t i = 0; i < kinship->plan->n_tables; i++) {
        g_ptr_array_unref(kinship->tables[i].takes);
        g_ptr_array_unref(kinship->tables[i].is_anchor);
    }
    g_clear_pointer(&kinship->scratch, row_store_close);
    link_workspace_free(kinship->tallying);
    g_ptr_array_unref(kinship->bonds);
    g_free(kinship->tables);
    g_free(kinship);
}

void link_graph_use_scratch(LinkGraph *kinship, const bool *wanted, const char *directory)
{
    for (guint i = 0; i < kinship->bonds->len; i++) {
        FollowLink *bond = kinship->bonds->pdata[i];
        g_autofree char *name = g_strdup_printf("%u", i);

        if (wanted == NULL || wanted[bond->taker]) {
            kinship->scratch = kinship->scratch != NULL ? kinship->scratch : row_store_open_scratch(directory);
            bond->support = row_store_map(kinship->scratch, name);
        }
    }
}

SpokeSet link_graph_admit(LinkGraph *kinship, uint32_t index, const Value *row, SpokeSet set)
{
    const TableLinks *relatives = &kinship->tables[index];
    const SpokeSet narrowed = follow_links_narrow(relatives->takes, kinship->tallying, row, set, AS_IT_IS);

    for (guint i = 0; i < relatives->is_anchor->len; i++) {
        follow_link_count(relatives->is_anchor->pdata[i], kinship->tallying, row, narrowed, 1);
    }
    return narrowed;
}

bool link_graph_check(const LinkGraph *kinship, GError **error)
{
    return kinship->scratch == NULL || row_store_check(kinship->scratch, error);
}

static void choose_parts(const GArray *parts, bool *is_read)
{
    for (guint i = 0; i < parts->len; i++) {
        is_read[g_array_index(parts, KeyPart, i).column] = true;
    }
}

void link_graph_choose_columns(const LinkGraph *kinship, uint32_t index, bool *is_read)
{
    for (guint i = 0; i < kinship->bonds->len; i++) {
        const FollowLink *bond = kinship->bonds->pdata[i];

        if (bond->taker == index || bond->anchor == index) {
            choose_parts(bond->taker == index ? bond->own : bond->theirs, is_read);
        }
    }
}
