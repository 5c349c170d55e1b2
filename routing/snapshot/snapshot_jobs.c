#include "routing/snapshot/snapshot_jobs.h"

#include "plan/capture_config.h"
#include "plan/row_digest.h"
#include "plan/table_links.h"
#include "proto/message.h"
#include "routing/snapshot/rule_diff.h"

/* The same table in `former`, if a spoke that has its rows needs only the difference. Otherwise NULL. */
static Pb__Table *find_former(const Pb__Plan *former, GHashTable *indexes, const Pb__Table *table)
{
    const int64_t index = index_in(indexes, table->label);
    Pb__Table *found = index >= 0 ? former->tables[index] : NULL;

    return found != NULL && found->problem[0] == '\0' && table->problem[0] == '\0' &&
                   found->column_hash == table->column_hash && found->load_hash == table->load_hash &&
                   found->n_columns == table->n_columns
               ? found
               : NULL;
}

/* find_former() for each table of `after`. A dependent table has a former table only if all its anchors have one. */
static Pb__Table **find_formers(const Pb__Plan *before, const Pb__Plan *after)
{
    g_autoptr(GHashTable) indexes = tables_by_label(before);
    g_autoptr(GArray) order = plan_by_rank(after);
    Pb__Table **formers = g_new0(Pb__Table *, after->n_tables + 1);

    for (guint i = 0; i < order->len; i++) {
        const uint32_t index = g_array_index(order, uint32_t, i);
        const Pb__Table *table = after->tables[index];

        formers[index] = find_former(before, indexes, table);
        for (size_t k = 0; k < table->routing->n_links; k++) {
            const int64_t anchor = plan_find_anchor(after, table, table->routing->links[k]);

            formers[index] = anchor >= 0 && formers[anchor] != NULL ? formers[index] : NULL;
        }
    }
    return formers;
}

Pb__Plan *snapshot_jobs_former_plan(const Pb__Plan *before, const Pb__Plan *after)
{
    g_autofree Pb__Table **formers = find_formers(before, after);
    g_autofree bool *is_needed = g_new(bool, after->n_tables + 1);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    Pb__Plan former = *before;

    for (size_t i = 0; i < after->n_tables; i++) {
        is_needed[i] = table_rules_differ(&(TableRule){before, NULL, formers[i]},
                                          &(TableRule){after, NULL, after->tables[i]}, NEW_SPOKES_SKIP);
    }
    plan_choose_anchors(after, is_needed);
    for (size_t i = 0; i < after->n_tables; i++) {
        if (is_needed[i]) {
            g_ptr_array_add(tables, formers[i]);
        }
    }
    former.n_filter_guards = former.n_skipped_tables = 0;
    former.spec = NULL;
    former.tables = (Pb__Table **)tables->pdata;
    former.n_tables = tables->len;
    return tables->len > 0 ? message_copy(&former) : NULL;
}

static void add_job(SnapshotJobs *jobs, size_t table, size_t spoke)
{
    TableJobs *own = &jobs->tables[table];

    own->spokes = own->spokes != NULL ? own->spokes : g_new0(bool, jobs->plan->n_spokes);
    own->spokes[spoke] = jobs->is_concerned[spoke] = jobs->is_read[table] = jobs->exist = true;
}

static void keep_rows(SnapshotJobs *jobs, int64_t table, int64_t spoke)
{
    if (table >= 0 && spoke >= 0 && snapshot_jobs_has(jobs, (size_t)table, (size_t)spoke)) {
        TableJobs *own = &jobs->tables[table];

        own->kept = own->kept != NULL ? own->kept : g_new0(bool, jobs->plan->n_spokes);
        own->kept[spoke] = jobs->compares[spoke] = true;
    }
}

static void add_loads(SnapshotJobs *jobs, const Pb__Cut *cut)
{
    g_autoptr(GHashTable) spokes = spokes_by_name(cut->plan->spokes, cut->plan->n_spokes);
    g_autoptr(GHashTable) tables = tables_by_label(cut->plan);

    for (size_t i = 0; i < cut->n_loads; i++) {
        const int64_t spoke = index_in(spokes, cut->loads[i]->spoke);
        for (size_t k = 0; k < cut->loads[i]->n_tables; k++) {
            const int64_t table = index_in(tables, cut->loads[i]->tables[k]);
            if (table < 0 || cut->plan->tables[table]->problem[0] != '\0') {
                continue;
            }
            if (cut->purpose == PB__PURPOSE__ROW_STORE_FILL) {
                jobs->is_read[table] = jobs->exist = true;
            } else if (spoke >= 0) {
                add_job(jobs, (size_t)table, (size_t)spoke);
            }
            if (purpose_compares(cut->purpose)) {
                keep_rows(jobs, table, spoke);
            }
        }
        for (size_t k = 0; k < cut->loads[i]->n_compared; k++) {
            keep_rows(jobs, index_in(tables, cut->loads[i]->compared[k]), spoke);
        }
    }
}

static void add_rule_changes(SnapshotJobs *jobs, const Pb__Cut *cut)
{
    g_autoptr(GHashTable) indexes = tables_by_label(cut->former);

    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        TableJobs *own = &jobs->tables[i];
        own->former = find_former(cut->former, indexes, cut->plan->tables[i]);
        if (own->former == NULL) {
            continue;
        }
        own->former_hashes = table_rules_changes(&(TableRule){cut->former, NULL, own->former},
                                                 &(TableRule){cut->plan, NULL, cut->plan->tables[i]}, NEW_SPOKES_SKIP);
        for (size_t spoke = 0; spoke < cut->plan->n_spokes; spoke++) {
            if (own->former_hashes[spoke] != 0) {
                add_job(jobs, i, spoke);
            }
        }
    }
}

SnapshotJobs *snapshot_jobs_new(const Pb__Cut *cut)
{
    SnapshotJobs *jobs = g_new(SnapshotJobs, 1);

    *jobs = (SnapshotJobs){cut->plan,
                           g_new0(TableJobs, cut->plan->n_tables + 1),
                           g_new0(bool, cut->plan->n_tables + 1),
                           g_new0(bool, cut->plan->n_spokes + 1),
                           g_new0(bool, cut->plan->n_spokes + 1),
                           false};
    if (cut->purpose != PB__PURPOSE__RULE_CHANGE) {
        add_loads(jobs, cut);
    } else if (cut->former != NULL) {
        add_rule_changes(jobs, cut);
    }
    if (cut->purpose != PB__PURPOSE__ROW_STORE_FILL) {
        plan_choose_anchors(cut->plan, jobs->is_read);
    }
    return jobs;
}

void snapshot_jobs_free(SnapshotJobs *jobs)
{
    for (size_t i = 0; i < jobs->plan->n_tables; i++) {
        g_free(jobs->tables[i].spokes);
        g_free(jobs->tables[i].kept);
        g_free(jobs->tables[i].former_hashes);
    }
    g_free(jobs->tables);
    g_free(jobs->is_read);
    g_free(jobs->is_concerned);
    g_free(jobs->compares);
    g_free(jobs);
}

bool snapshot_jobs_has(const SnapshotJobs *jobs, size_t table, size_t spoke)
{
    return jobs->tables[table].spokes != NULL && jobs->tables[table].spokes[spoke];
}

bool snapshot_jobs_keeps(const SnapshotJobs *jobs, size_t table, size_t spoke)
{
    return jobs->tables[table].kept != NULL && jobs->tables[table].kept[spoke];
}

uint64_t snapshot_jobs_former_hash(const SnapshotJobs *jobs, size_t table, size_t spoke)
{
    return jobs->tables[table].former_hashes != NULL ? jobs->tables[table].former_hashes[spoke] : 0;
}
