#include "routing/spoke_cuts.h"

#include "plan/spoke_view.h"
#include "plan/table_links.h"
#include "proto/message.h"
#include "routing/compile/plan_rules.h"
#include "routing/snapshot/snapshot_jobs.h"

/* The indexes of the tables that may look different to a spoke than in the previous cut. */
static GArray *choose_tables(const Pb__Cut *cut, const SnapshotJobs *jobs)
{
    const Pb__Plan *plan = cut->plan;
    g_autoptr(GArray) order = plan_by_rank(plan);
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
            const int64_t anchor = plan_find_anchor(plan, table, table->routing->links[k]);
            is_changed[index] |= anchor >= 0 && is_changed[anchor];
        }
    }
    for (uint32_t i = 0; i < plan->n_tables; i++) {
        if (cut->edit == NULL || is_changed[i] || jobs->is_read[i] ||
            (plan->tables[i]->change->needs_load && !plan->tables[i]->change->is_lost)) {
            g_array_append_val(chosen, i);
        }
    }
    return chosen;
}

bool spoke_cuts_send(const Pb__Cut *cut, const Position *position, BlockBuilder *const *outputs, GError **error)
{
    g_autoptr(SnapshotJobs) jobs = snapshot_jobs_new(cut);
    g_autoptr(GArray) indexes = choose_tables(cut, jobs);
    g_autoptr(Pb__Cut) view = spoke_view_of_cut(cut, indexes);
    g_autoptr(GPtrArray) hashes = g_ptr_array_new_with_free_func(g_free);
    bool ok = true;

    for (guint i = 0; i < indexes->len; i++) {
        const Pb__Table *table = cut->plan->tables[g_array_index(indexes, uint32_t, i)];

        g_ptr_array_add(hashes, table_rule_hashes(&(TableRule){cut->plan, NULL, table}));
    }
    for (size_t spoke = 0; ok && spoke < cut->plan->n_spokes; spoke++) {
        const bool is_concerned = jobs->is_concerned[spoke];

        for (guint i = 0; i < indexes->len; i++) {
            const uint32_t index = g_array_index(indexes, uint32_t, i);
            Pb__Table *table = view->plan->tables[i];

            table->rule_hash = ((const uint64_t *)hashes->pdata[i])[spoke];
            table->is_in_snapshot = snapshot_jobs_has(jobs, index, spoke);
            table->has_kept_rows = snapshot_jobs_keeps(jobs, index, spoke);
            table->former_rule_hash = snapshot_jobs_former_hash(jobs, index, spoke);
        }
        view->snapshot = is_concerned ? cut->snapshot : 0;
        view->purpose = is_concerned ? cut->purpose : PB__PURPOSE__LOAD;
        view->is_for_seed = is_concerned && cut_seeded_spoke(cut) != NULL;
        ok = block_builder_cut(outputs[spoke], position, view, error);
    }
    return ok;
}
