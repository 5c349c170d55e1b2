#include "routing/spoke_cuts.h"

#include "plan/spoke_view.h"
#include "plan/table_links.h"
#include "proto/message.h"
#include "routing/compile/plan_rules.h"
#include "routing/snapshot/snapshot_jobs.h"

struct SpokeCuts {
    const Pb__Cut *cut;
    SnapshotJobs *jobs;
    GArray *indexes;   /* of each table of the view in the cut */
    GPtrArray *hashes; /* for each table of the view, those of each spoke */
    Pb__Cut *view;
};

/* The indexes of the tables that may look different to a spoke than in the previous cut. */
static GArray *choose_tables(const Pb__Cut *cut, const SnapshotJobs *jobs)
{
    const Pb__Plan *plan = cut->plan;
    g_autoptr(GArray) order = plan_by_rank(plan);
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    g_autofree bool *is_changed = g_new0(bool, plan->n_tables + 1);
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (size_t i = 0; cut->edit != NULL && i < cut->edit->n_changed; i++) {
        is_changed[cut->edit->changed[i]] = true;
    }
    /* The rule hash of a dependent table includes those of its anchors. */
    for (guint i = 0; i < order->len; i++) {
        const uint32_t index = g_array_index(order, uint32_t, i);
        const Pb__Table *table = plan->tables[index];

        for (size_t k = 0; k < table->routing->n_links; k++) {
            is_changed[index] |= g_hash_table_contains(changed, GUINT_TO_POINTER(table->routing->links[k]->anchor));
        }
        if (is_changed[index]) {
            g_hash_table_add(changed, GUINT_TO_POINTER(table->oid));
        }
    }
    for (uint32_t i = 0; i < plan->n_tables; i++) {
        if (cut->edit == NULL || is_changed[i] || snapshot_jobs_reads(jobs)[i] ||
            (plan->tables[i]->change->needs_load && !plan->tables[i]->change->is_lost)) {
            g_array_append_val(chosen, i);
        }
    }
    return chosen;
}

SpokeCuts *spoke_cuts_new(const Pb__Cut *cut)
{
    SpokeCuts *views = g_new(SpokeCuts, 1);

    *views = (SpokeCuts){cut, snapshot_jobs_new(cut), .hashes = g_ptr_array_new_with_free_func(g_free)};
    views->indexes = choose_tables(cut, views->jobs);
    views->view = spoke_view_of_cut(cut, views->indexes);
    for (guint i = 0; i < views->indexes->len; i++) {
        const Pb__Table *table = cut->plan->tables[g_array_index(views->indexes, uint32_t, i)];

        g_ptr_array_add(views->hashes, table_rule_hashes(&(TableRule){cut->plan, NULL, table}));
    }
    return views;
}

void spoke_cuts_free(SpokeCuts *views)
{
    snapshot_jobs_free(views->jobs);
    message_free(views->view);
    g_array_unref(views->indexes);
    g_ptr_array_unref(views->hashes);
    g_free(views);
}

const Pb__Cut *spoke_cuts_for(SpokeCuts *views, size_t spoke)
{
    const bool is_concerned = snapshot_jobs_concern_spoke(views->jobs, spoke);

    for (size_t i = 0; i < views->view->plan->n_tables; i++) {
        const uint32_t index = g_array_index(views->indexes, uint32_t, i);
        Pb__Table *table = views->view->plan->tables[i];

        table->rule_hash = ((const uint64_t *)views->hashes->pdata[i])[spoke];
        table->is_in_snapshot = snapshot_jobs_has(views->jobs, index, spoke);
        table->former_rule_hash = snapshot_jobs_former_hash(views->jobs, index, spoke);
    }
    views->view->snapshot = is_concerned ? views->cut->snapshot : 0;
    views->view->purpose = is_concerned ? views->cut->purpose : PB__PURPOSE__LOAD;
    return views->view;
}
