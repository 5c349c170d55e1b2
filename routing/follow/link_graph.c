#include "routing/follow/link_graph.h"

#include "plan/table_links.h"

LinkGraph *link_graph_new(const Pb__Plan *plan, GError **error)
{
    g_autoptr(LinkGraph) graph = g_new(LinkGraph, 1);

    *graph = (LinkGraph){plan,
                         g_new0(TableLinks, plan->n_tables + 1),
                         g_ptr_array_new_with_free_func((GDestroyNotify)follow_link_free),
                         {follow_filter_new(plan->n_spokes), follow_filter_new(plan->n_spokes)},
                         NULL};
    for (size_t i = 0; i < plan->n_tables; i++) {
        graph->tables[i] = (TableLinks){g_ptr_array_new(), g_ptr_array_new()};
    }
    for (uint32_t i = 0; i < plan->n_tables; i++) {
        for (size_t k = 0; table_is_in_row_store(plan->tables[i]) && !plan->tables[i]->change->is_lost &&
                           k < plan->tables[i]->routing->n_links;
             k++) {
            FollowLink *link = follow_link_new(plan, i, k, error);

            if (link == NULL) {
                return NULL;
            }
            g_ptr_array_add(graph->links, link);
            g_ptr_array_add(graph->tables[i].to_anchors, link);
            g_ptr_array_add(graph->tables[link->anchor].to_dependents, link);
        }
    }
    return g_steal_pointer(&graph);
}

void link_graph_free(LinkGraph *graph)
{
    for (size_t i = 0; i < graph->plan->n_tables; i++) {
        g_ptr_array_unref(graph->tables[i].to_anchors);
        g_ptr_array_unref(graph->tables[i].to_dependents);
    }
    g_clear_pointer(&graph->scratch, row_store_close);
    follow_filter_clear(&graph->filters[BEFORE_TRANSACTION]);
    follow_filter_clear(&graph->filters[AFTER_TRANSACTION]);
    g_ptr_array_unref(graph->links);
    g_free(graph->tables);
    g_free(graph);
}

SpokeSet link_graph_narrow(LinkGraph *graph, uint32_t index, const Value *row, SpokeSet by_rule, Moment moment)
{
    const GPtrArray *links = graph->tables[index].to_anchors;

    for (guint i = 0; by_rule.count > 0 && i < links->len; i++) {
        follow_link_find_spokes(links->pdata[i], row, moment, &graph->filters[moment]);
    }
    return follow_filter_apply(&graph->filters[moment], by_rule);
}

void link_graph_use_scratch(LinkGraph *graph, const bool *wanted, const char *directory)
{
    for (guint i = 0; i < graph->links->len; i++) {
        FollowLink *link = graph->links->pdata[i];
        g_autofree char *name = g_strdup_printf("%u", i);

        if (wanted == NULL || wanted[link->dependent]) {
            graph->scratch = graph->scratch != NULL ? graph->scratch : row_store_open_scratch(directory);
            link->counts = row_store_map(graph->scratch, name);
        }
    }
}

SpokeSet link_graph_route_row(LinkGraph *graph, uint32_t index, const Value *row, SpokeSet by_rule)
{
    const TableLinks *links = &graph->tables[index];
    const SpokeSet narrowed = link_graph_narrow(graph, index, row, by_rule, AFTER_TRANSACTION);

    for (guint i = 0; i < links->to_dependents->len; i++) {
        follow_link_count(links->to_dependents->pdata[i], row, narrowed, 1);
    }
    return narrowed;
}

bool link_graph_check(const LinkGraph *graph, GError **error)
{
    return graph->scratch == NULL || row_store_check(graph->scratch, error);
}

static void choose_parts(const GArray *parts, bool *is_read)
{
    for (guint i = 0; i < parts->len; i++) {
        is_read[g_array_index(parts, KeyPart, i).column] = true;
    }
}

void link_graph_choose_columns(const LinkGraph *graph, uint32_t index, bool *is_read)
{
    for (guint i = 0; i < graph->links->len; i++) {
        const FollowLink *link = graph->links->pdata[i];

        if (link->dependent == index || link->anchor == index) {
            choose_parts(link->dependent == index ? link->dependent_key : link->anchor_key, is_read);
        }
    }
}
