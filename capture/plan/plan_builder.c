#include "capture/plan/plan_builder.h"

#include "capture/event_trigger/install.h"
#include "capture/plan/computed_values.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/filter_guard_store.h"
#include "capture/plan/named_objects.h"
#include "capture/plan/table_hashes.h"
#include "plan/capture_config.h"
#include "plan/partial_cut.h"
#include "plan/table_links.h"
#include "postgres/catalog/publication.h"
#include "postgres/client/quote.h"
#include "postgres/definition/sequences.h"

#define FED_SQL                                                                                                       \
    "WITH fed AS (SELECT DISTINCT ON (relation) relation::oid, source, origin, source_oid FROM trailhub.tables JOIN " \
    "trailhub.positions USING (source) WHERE state <> 'retired' AND relation IS NOT NULL AND origin IS NOT NULL) "    \
    "SELECT *, 0 AS rank FROM fed"
#define FURTHER_SQL                                                                                \
    " UNION ALL SELECT relation, upstream_source, upstream_origin, upstream_table, rank FROM fed " \
    "JOIN trailhub.upstreams u ON u.source = fed.source AND source_table = source_oid ORDER BY rank"

bool plan_builder_check_prepared(const CatalogTable *table, GError **error)
{
    for (guint i = 0; !table->stays_unpublished && i < table->leaves->len; i++) {
        const CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, i);
        if (!leaf_is_prepared(leaf)) {
            error_set(error, ERROR_PROBLEM, "%s: %s is not prepared: %s", table->spec->place, leaf->label,
                      leaf->publication_entry == 0 ? "its changes are not published"
                                                   : "its replica identity logs too little");
            return error_hint(error, "trailhub prepare");
        }
    }
    return true;
}

void plan_builder_copy_ddl_state(Pb__SourceState *state, const Pb__SourceState *before)
{
    state->changed_by_xid = before->changed_by_xid;
    state->labels_changed_by_xid = before->labels_changed_by_xid;
    state->relabel_lsn = before->relabel_lsn;
    state->load_hash_offset = before->load_hash_offset;
    message_clear_texts(&state->former_labels, &state->n_former_labels);
    for (size_t i = 0; i < before->n_former_labels; i++) {
        MESSAGE_APPEND(state, former_labels, g_strdup(before->former_labels[i]));
    }
}

/* Capture prepares a leaf that is new, or that logs too little. A known leaf that someone has unpublished stays so. */
static void find_due_leaves(const CatalogTable *described, GHashTable *known_leaves)
{
    for (guint i = 0; i < described->leaves->len; i++) {
        const CatalogLeaf *leaf = &g_array_index(described->leaves, CatalogLeaf, i);
        described->table->on_source->leaves[i]->is_due =
            !leaf_is_prepared(leaf) &&
            (leaf->publication_entry != 0 || !g_hash_table_contains(known_leaves, GUINT_TO_POINTER(leaf->leaf->oid)));
    }
}

static GHashTable *find_known_leaves(const Pb__Plan *plan)
{
    GHashTable *known_leaves = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < plan->n_tables; i++) {
        for (size_t k = 0; k < plan->tables[i]->on_source->n_leaves; k++) {
            if (!plan->tables[i]->on_source->leaves[k]->is_due) {
                g_hash_table_add(known_leaves, GUINT_TO_POINTER(plan->tables[i]->on_source->leaves[k]->oid));
            }
        }
    }
    return known_leaves;
}

/* A new table under a wildcard is left out without a problem if the rule or the link does not fit it. But some other
 * table of that wildcard must fit, or the rule is a mistake. */
static bool is_left_out_quietly(const ResolvedTables *resolved, guint index, GHashTable *earlier)
{
    const CatalogTable *described = resolved_table(resolved, index);
    const GPtrArray *faults = resolved_faults(resolved, index);
    bool may_be = described->spec->name[0] == '\0' &&
                  !g_hash_table_contains(earlier, GUINT_TO_POINTER(described->oid)) && faults->len > 0 &&
                  g_strv_contains((const char *const[]){"rule", "follow", NULL},
                                  ((const Finding *)faults->pdata[faults->len - 1])->kind);

    for (guint i = 0; may_be && i < resolved->tables->len; i++) {
        if (resolved_table(resolved, i)->spec == described->spec && resolved_faults(resolved, i)->len == 0) {
            return true;
        }
    }
    return false;
}

/* The resolver does not know which anchors are unprepared. */
static void spread_problems(Pb__Plan *plan)
{
    g_autoptr(GArray) order = plan_by_rank(plan);

    for (guint i = 0; i < order->len; i++) {
        Pb__Table *table = plan->tables[g_array_index(order, uint32_t, i)];

        for (size_t k = 0; table->problem[0] == '\0' && k < table->routing->n_links; k++) {
            const int64_t anchor = plan_find_anchor(plan, table, table->routing->links[k]);

            if (anchor < 0 || plan->tables[anchor]->problem[0] != '\0') {
                message_take_text(&table->problem,
                                  g_strdup_printf("%s depends on a table that is left out", table->label));
            }
        }
    }
}

/* A sequence that cannot be read would fall behind on the spokes. It is put into the plan like a missing table. So
 * `wait` and `status` fail, but the rows of its table are still replicated. */
static bool add_unread_sequences(Pb__Plan *plan, Database *database, GError **error)
{
    g_autoptr(Pb__Sequences) found = sequences_find(database, plan->tables, plan->n_tables, plan->spec, error);

    for (size_t i = 0; found != NULL && i < found->n_sequences; i++) {
        const Pb__Sequence *sequence = found->sequences[i];
        g_autoptr(GError) problem = NULL;

        if (sequence->is_readable) {
            continue;
        }
        Pb__Table *entry = MESSAGE_NEW(table);
        error_set(&problem, ERROR_PROBLEM, "the sequence %s may not be read, so it lags on the spokes",
                  sequence->label);
        g_autofree char *grants = sequence_grants(sequence, database);
        error_hint(&problem, "%s", grants);
        entry->schema = g_strdup(sequence->schema);
        entry->name = g_strdup(sequence->name);
        entry->label = g_strdup(sequence->label);
        entry->encoding = g_strdup(database_encoding(database));
        entry->problem = g_strdup(problem->message);
        MESSAGE_APPEND(plan, tables, entry);
    }
    return found != NULL;
}

/* An epoch's first plan also applies to the changes since the slot was made. If a table with excluded columns was
 * altered since, those changes may have the columns under other names. */
static void check_guarded_backlog(Pb__Table *table, GHashTable *filter_guards)
{
    const Pb__FilterGuard *guard = g_hash_table_lookup(filter_guards, GUINT_TO_POINTER(table->oid));

    table->change->is_lost =
        guard != NULL && guard->attributes != 0 && guard->attributes != table->on_source->attributes;
    table_forget_change(table);
}

/* A wildcard skips unlogged tables. But one that the spokes have would go out of date there, so it stays in the plan
 * with a problem. */
static bool add_unlogged_tables(Pb__Plan *plan, const ResolverInput *input, GHashTable *earlier, GError **error)
{
    g_autoptr(GHashTable) present = tables_by_oid(plan);
    g_autoptr(GString) missing = array_new();

    for (size_t i = 0; i < input->previous->n_tables; i++) {
        if (!g_hash_table_contains(present, GUINT_TO_POINTER(input->previous->tables[i]->oid))) {
            array_add_number(missing, input->previous->tables[i]->oid);
        }
    }
    g_autoptr(PGresult) unlogged =
        database_query(input->catalog,
                       "SELECT c.oid, nspname, relname, c.oid::regclass FROM pg_class c JOIN pg_namespace n "
                       "ON n.oid = relnamespace WHERE c.oid = ANY ($1::oid[]) AND relpersistence = 'u' ORDER BY 1",
                       PARAMETERS(missing->str), error);
    for (int row = 0; row < PQntuples(unlogged); row++) {
        const Pb__TableSpec *entry =
            spec_entry(input->spec, PQgetvalue(unlogged, row, 1), PQgetvalue(unlogged, row, 2));
        const Pb__Table *before = result_look_up(earlier, unlogged, row, 0);
        g_autoptr(GError) problem = NULL;

        if (entry == NULL || entry->skip) {
            continue;
        }
        error_set(&problem, ERROR_PROBLEM, "%s: %s has become unlogged, so it has no changes to read", entry->place,
                  PQgetvalue(unlogged, row, 3));
        error_hint(&problem, "give it an entry with `skip: true`, or on the source: ALTER TABLE %s SET LOGGED",
                   PQgetvalue(unlogged, row, 3));
        Pb__Table *table = message_copy(before);
        table->change->is_lost = false;
        table_forget_change(table);
        message_take_text(&table->problem, g_strdup(problem->message));
        MESSAGE_APPEND(plan, tables, table);
    }
    return unlogged != NULL;
}

/* The source may be the target of another hub. A spoke needs to know that, so that it can refuse to make a loop. */
static bool add_upstreams(Database *database, Pb__Plan *plan, GError **error)
{
    enum {
        RELATION,
        SOURCE,
        ORIGIN,
        SOURCE_OID
    };
    g_autoptr(PGresult) state = database_query(
        database,
        "SELECT to_regclass('trailhub.upstreams') IS NOT NULL WHERE to_regclass('trailhub.tables') IS NOT NULL", NULL,
        error);

    if (PQntuples(state) == 0) {
        return state != NULL;
    }
    g_autoptr(GHashTable) tables = tables_by_oid(plan);
    g_autoptr(PGresult) fed =
        database_query(database, result_bool(state, 0, 0) ? FED_SQL FURTHER_SQL : FED_SQL, NULL, error);
    for (int row = 0; row < PQntuples(fed); row++) {
        Pb__Table *table = result_look_up(tables, fed, row, RELATION);

        if (table != NULL) {
            Pb__Upstream *upstream = MESSAGE_NEW(upstream);
            upstream->source = result_copy(fed, row, SOURCE);
            upstream->database = g_ascii_strtoull(PQgetvalue(fed, row, ORIGIN), NULL, 16);
            upstream->oid = (uint32_t)result_integer(fed, row, SOURCE_OID);
            MESSAGE_APPEND(table, upstreams, upstream);
        }
    }
    return fed != NULL || database_hint_grant(database, "SELECT ON ALL TABLES IN SCHEMA trailhub", error);
}

static bool read_publication(Database *database, Pb__Plan *plan, GError **error)
{
    GeneratedColumns generated = GENERATED_NOT_LOGGED;
    const bool ok = publication_read_generated(database, plan->publication, &generated, error);

    plan->ignores_generated = generated == GENERATED_NOT_PUBLISHED || generated == GENERATED_IGNORED;
    return ok;
}

/* `input->previous` is not NULL. */
static Pb__Plan *build_plan(const ResolverInput *input, GError **error)
{
    g_autoptr(ResolvedTables) resolved = tables_resolve(input, error);
    g_autoptr(GHashTable) known_leaves = find_known_leaves(input->previous);
    g_autoptr(GHashTable) earlier = tables_by_oid(input->previous);
    /* Before an epoch's first plan, `previous` has only the stored guards. */
    g_autoptr(GHashTable) filter_guards = filter_guard_by_oid(input->previous->spec == NULL ? input->previous : NULL);

    if (resolved == NULL) {
        return NULL;
    }
    for (guint i = 0; i < resolved->tables->len; i++) {
        CatalogTable *described = resolved_table(resolved, i);
        const GPtrArray *faults = resolved_faults(resolved, i);
        g_autoptr(GError) problem = NULL;
        const Pb__Table *before = g_hash_table_lookup(earlier, GUINT_TO_POINTER(described->oid));

        if (is_left_out_quietly(resolved, i, earlier)) {
            const Finding *fault = faults->pdata[faults->len - 1];

            MESSAGE_APPEND(resolved->plan, skipped_tables, g_strdup_printf("%s: %s", fault->place, fault->message));
            continue;
        }
        if (before != NULL) {
            plan_builder_copy_ddl_state(described->table->on_source, before->on_source);
        }
        table_set_hashes(described->table);
        if (!plan_builder_check_prepared(described, &problem) || faults->len > 0 || described->stays_unpublished) {
            find_due_leaves(described, known_leaves);
        }
        if (faults->len > 0) {
            g_clear_error(&problem);
            finding_to_error(faults->pdata[0], &problem);
        }
        message_take_text(&described->table->problem, g_strdup(problem != NULL ? problem->message : NULL));
        check_guarded_backlog(described->table, filter_guards);
        filter_guard_add(resolved->plan, described);
        MESSAGE_APPEND(resolved->plan, tables, (Pb__Table *)g_steal_pointer(&described->table));
    }
    spread_problems(resolved->plan);
    resolved->plan->spec = message_copy(input->spec);
    resolved->plan->publication = g_strdup(input->publication);
    return event_trigger_read_state(input->catalog, resolved->plan, error) &&
                   read_publication(input->catalog, resolved->plan, error) &&
                   add_upstreams(input->catalog, resolved->plan, error) &&
                   add_unlogged_tables(resolved->plan, input, earlier, error) &&
                   add_unread_sequences(resolved->plan, input->catalog, error) &&
                   filter_guard_carry(resolved->plan, input->previous, input->catalog, error)
               ? g_steal_pointer(&resolved->plan)
               : NULL;
}

Pb__Plan *plan_builder_read(const ResolverInput *input, const char *source, GError **error)
{
    g_autoptr(Pb__Plan) stored = filter_guard_store_read(input->catalog, source, error);

    if (stored == NULL) {
        return NULL;
    }
    Pb__Plan previous = input->previous != NULL ? *input->previous : *stored;
    g_autoptr(GPtrArray) guards = g_ptr_array_new();
    ResolverInput with_guards = *input;

    /* The previous plan's guards come last, so that they override the stored ones. */
    for (size_t i = 0; i < stored->n_filter_guards + previous.n_filter_guards; i++) {
        g_ptr_array_add(guards, i < stored->n_filter_guards ? stored->filter_guards[i]
                                                            : previous.filter_guards[i - stored->n_filter_guards]);
    }
    previous.filter_guards = (Pb__FilterGuard **)guards->pdata;
    previous.n_filter_guards = guards->len;
    with_guards.previous = &previous;
    g_autoptr(Pb__Plan) plan = build_plan(&with_guards, error);
    return plan != NULL && computed_values_add_dependencies(input->catalog, plan, &previous, error) &&
                   named_objects_read(&with_guards, plan, error) &&
                   filter_guard_store_write(input->constants, source, stored, previous.spec, plan, error)
               ? g_steal_pointer(&plan)
               : NULL;
}
