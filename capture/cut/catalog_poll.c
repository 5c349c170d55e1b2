#include "capture/cut/catalog_poll.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/plan/plan_builder.h"
#include "capture/prepare/prepare.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

/* The catalog is polled as often as possible, while reading it takes at most one part in POLL_FACTOR of the time. */
enum {
    SHORTEST_POLL_MS = 3000,
    LONGEST_POLL_MS = 60000,
    POLL_FACTOR = 300
};

static ResolverInput resolver_input(const Cutter *cutter, Database *catalog, const Pb__Spec *spec, CatalogUse use)
{
    return (ResolverInput){catalog, cutter->context.database, spec, cutter->context.slot->name, cutter->plan, use};
}

Pb__Plan *catalog_poll_read_plan(Cutter *cutter, Database *catalog, const Pb__Spec *spec, GError **error)
{
    const ResolverInput input = resolver_input(cutter, catalog, spec, CATALOG_FOR_CAPTURE);

    return cutter_read_flush_lsn(cutter, &cutter->read_lsn, error)
               ? plan_builder_read(&input, cutter->context.capture->name, error)
               : NULL;
}

/* The OIDs of the leaves that are new since `prepare`, or that no longer log enough. */
static GHashTable *find_due_leaves(const Pb__Plan *plan)
{
    GHashTable *due = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < plan->n_tables; i++) {
        const Pb__SourceState *state = plan->tables[i]->on_source;

        for (size_t k = 0; plan->tables[i]->problem[0] != '\0' && k < state->n_leaves; k++) {
            if (state->leaves[k]->is_due) {
                g_hash_table_add(due, GUINT_TO_POINTER(state->leaves[k]->oid));
            }
        }
    }
    return due;
}

/* Such a leaf gets another replica identity, or else is unpublished, even if its table has a fault. */
static bool fails_updates(const CatalogLeaf *leaf)
{
    return leaf->refuses_full && leaf->replica_identity == 'f' && leaf->publication_entry != 0;
}

/* The labels to take out of the publication, so that those leaves are in it no longer. A partition is also published
 * through its partitioned table, and may have no entry of its own. */
static GPtrArray *find_published(const CutterContext *context, const GString *leaves, GError **error)
{
    g_autoptr(PGresult) rows =
        database_query(context->database,
                       "SELECT prrelid::regclass FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid "
                       "WHERE pubname = $1 "
                       "AND prrelid IN (SELECT unnest($2::oid[]) UNION SELECT pg_partition_ancestors(unnest($2)))",
                       PARAMETERS(context->slot->name, leaves->str), error);
    GPtrArray *labels = rows != NULL ? g_ptr_array_new_with_free_func(g_free) : NULL;

    for (int row = 0; row < PQntuples(rows); row++) {
        g_ptr_array_add(labels, result_copy(rows, row, 0));
    }
    return labels;
}

/* What the user may not prepare remains its table's problem. */
static bool prepare_due_leaves(const Cutter *cutter, const Pb__Plan *plan, bool *has_prepared, GError **error)
{
    g_autoptr(GHashTable) due = find_due_leaves(plan);

    if (g_hash_table_size(due) == 0) {
        return true;
    }
    const CutterContext *context = &cutter->context;
    const ResolverInput input = resolver_input(cutter, context->database, cutter_spec(cutter), CATALOG_FOR_PREPARE);
    g_autoptr(ResolvedTables) resolved = tables_resolve(&input, error);
    g_autoptr(GPtrArray) leaves = g_ptr_array_new();
    g_autoptr(GString) unfit = array_new();
    g_autoptr(GError) failure = NULL;

    for (guint i = 0; resolved != NULL && i < resolved->tables->len; i++) {
        const CatalogTable *table = resolved_table(resolved, i);
        for (guint k = 0; k < table->leaves->len; k++) {
            CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, k);
            if (leaf_is_prepared(leaf) || !g_hash_table_contains(due, GUINT_TO_POINTER(leaf->leaf->oid))) {
                continue;
            }
            if (fails_updates(leaf) && leaf->wanted_identity.index == NULL) {
                array_add_number(unfit, leaf->leaf->oid);
            } else if (fails_updates(leaf) || resolved_faults(resolved, i)->len == 0) {
                g_ptr_array_add(leaves, leaf);
            }
        }
    }
    g_autoptr(GPtrArray) surplus = resolved != NULL ? find_published(context, unfit, error) : NULL;
    if (surplus == NULL || leaves->len + surplus->len == 0) {
        return surplus != NULL;
    }
    *has_prepared = prepare_leaves(&(StepRunner){context->database, context->capture->who, NULL},
                                   context->capture->name, input.publication, surplus, leaves, &failure);
    if (*has_prepared && leaves->len > 0) {
        log_info(context->capture->who, "has prepared %s%s", ((const CatalogLeaf *)leaves->pdata[0])->label,
                 leaves->len > 1 ? " and others" : "");
    }
    return *has_prepared || database_recover(context->database, &failure, error);
}

bool catalog_poll(Cutter *cutter, GError **error)
{
    const int64_t began_ms = clock_ms();
    Database *database = cutter->context.database;
    bool has_prepared = false;

    cutter_update_plan(cutter);
    g_autoptr(Pb__Plan) plan = catalog_poll_read_plan(cutter, database, cutter_spec(cutter), error);
    if (plan != NULL && (!prepare_due_leaves(cutter, plan, &has_prepared, error) || has_prepared)) {
        message_free(plan);
        plan = has_prepared ? catalog_poll_read_plan(cutter, database, cutter_spec(cutter), error) : NULL;
    }
    if (plan == NULL) {
        return false;
    }
    const int64_t interval_ms = (clock_ms() - began_ms) * POLL_FACTOR;
    cutter->poll_due_ms = began_ms + CLAMP(interval_ms, SHORTEST_POLL_MS, LONGEST_POLL_MS);
    if (cutter->plan != NULL) {
        return message_equal(plan, cutter->plan) || cutter_cut_now(cutter, g_steal_pointer(&plan), 0, error);
    }
    /* An epoch's first cut comes before all of its changes. */
    Pb__Cut *first = cutter_make_cut(cutter, g_steal_pointer(&plan), error);
    if (first != NULL) {
        cutter_queue(cutter, first, 0, 0);
    }
    return first != NULL;
}
