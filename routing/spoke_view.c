#include "routing/spoke_view.h"

#include "plan/spoke_view.h"
#include "proto/message.h"
#include "routing/compile/plan_rules.h"
#include "routing/snapshot/snapshot_jobs.h"

struct SpokeViews {
    const Pb__Cut *cut;
    SnapshotJobs *errands;
    Pb__Plan *plan;
    GPtrArray *hashes; /* for each table, those of each spoke */
    Pb__Cut view;
};

SpokeViews *spoke_views_new(const Pb__Cut *cut)
{
    const Pb__Plan *plan = cut->plan;
    SpokeViews *views = g_new(SpokeViews, 1);

    *views = (SpokeViews){cut, snapshot_jobs_new(cut), MESSAGE_NEW(plan), g_ptr_array_new_with_free_func(g_free),
                          PB__CUT__INIT};
    for (size_t i = 0; i < plan->n_tables; i++) {
        MESSAGE_APPEND(views->plan, tables, spoke_view_of_table(plan->tables[i]));
        g_ptr_array_add(views->hashes, table_rule_hashes(&(TableRule){plan, NULL, plan->tables[i]}));
    }
    for (size_t i = 0; i < plan->n_dependencies; i++) {
        MESSAGE_APPEND(views->plan, dependencies, (Pb__Dependency *)message_copy(plan->dependencies[i]));
    }
    views->view.plan = views->plan;
    views->view.follows_prepare = cut->follows_prepare;
    views->view.database = cut->database;
    views->view.dropped = cut->dropped;
    views->view.n_dropped = cut->n_dropped;
    return views;
}

void spoke_views_free(SpokeViews *views)
{
    snapshot_jobs_free(views->errands);
    message_free(views->plan);
    g_ptr_array_unref(views->hashes);
    g_free(views);
}

const Pb__Cut *spoke_views_for(SpokeViews *views, size_t spoke)
{
    const bool is_concerned = snapshot_jobs_concern_spoke(views->errands, spoke);

    for (size_t i = 0; i < views->plan->n_tables; i++) {
        Pb__Table *table = views->plan->tables[i];
        table->rule_hash = ((const uint64_t *)views->hashes->pdata[i])[spoke];
        table->is_in_snapshot = snapshot_jobs_has(views->errands, i, spoke);
        table->former_rule_hash = snapshot_jobs_former_hash(views->errands, i, spoke);
    }
    views->view.snapshot = is_concerned ? views->cut->snapshot : 0;
    views->view.purpose = is_concerned ? views->cut->purpose : PB__PURPOSE__LOAD;
    return &views->view;
}
