#include "capture/plan/plan_builder.h"

#include "capture/ddl/catalog_probe.h"
#include "capture/ddl/plan_history.h"
#include "capture/event_trigger/install.h"
#include "capture/plan/computed_values.h"
#include "capture/plan/filter_guard.h"
#include "capture/plan/filter_guard_store.h"
#include "capture/plan/named_objects.h"
#include "capture/plan/upstream.h"
#include "plan/partial_cut.h"
#include "plan/spec.h"
#include "plan/table.h"
#include "plan/table_links.h"
#include "postgres/client/quote.h"
#include "postgres/definition/sequences.h"
#include "proto/message.h"

#include <xxhash.h>

static bool check_prepared(const CatalogTable *table, GError **error)
{
    for (guint i = 0; !table->awaits_rows && i < table->leaves->len; i++) {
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

/* Targets store this hash and the next: what goes into them must not change between releases. */
static uint64_t hash_shape(const Pb__Table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__Column *column = table->columns[i];
        g_string_append_printf(text, " column %u %u %d %s", column->attnum, column->type_oid, column->typmod,
                               column->name);
    }
    for (size_t i = 0; i < table->n_unsent; i++) {
        g_string_append_printf(text, " unsent %s", table->unsent[i]);
    }
    return XXH3_64bits(text->str, text->len);
}

static uint64_t hash_lineage(const Pb__Table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_append_printf(text, "table %u", table->oid);
    for (size_t i = 0; i < table->n_columns; i++) {
        g_string_append(text, table->columns[i]->layout);
    }
    /* Until the catalog was read, changes were collapsed by a key that may no longer have been one. */
    for (size_t i = 0; i < table->n_key; i++) {
        g_string_append_printf(text, " key %u %d", table->key[i], table->key_is_loose);
    }
    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        const Pb__Leaf *leaf = table->on_source->leaves[i];
        g_string_append_printf(text, " leaf %u %" G_GUINT64_FORMAT, leaf->oid, leaf->history);
    }
    /* Between two readings, its chunks may have been compressed and decompressed again. */
    if (table->on_source->hypertable != 0) {
        g_string_append_printf(text, " hypertable %u", table->on_source->hypertable);
    }
    for (size_t i = 0; i < table->routing->n_links; i++) {
        const Pb__TableLink *kin = table->routing->links[i];

        g_string_append_printf(text, " kin %u %d", kin->anchor, kin->is_parent);
        for (size_t k = 0; k < kin->n_own; k++) {
            g_string_append_printf(text, " %u=%u", kin->own[k], kin->theirs[k]);
        }
    }
    g_autofree char *mapping = table_mapping_text(table);
    g_string_append(text, mapping);
    return XXH3_64bits(text->str, text->len);
}

void plan_builder_hash(Pb__Table *table)
{
    table->column_hash = hash_shape(table);
    table->load_hash = hash_lineage(table);
}

bool plan_builder_seal(const CatalogTable *described, GError **error)
{
    plan_builder_hash(described->table);
    return check_prepared(described, error);
}

/* A table that `unprepare` or an administrator has unpublished stays so. `settled` has the leaves that have been
 * prepared. */
static void find_due_leaves(const CatalogTable *described, GHashTable *settled)
{
    for (guint i = 0; i < described->leaves->len; i++) {
        const CatalogLeaf *leaf = &g_array_index(described->leaves, CatalogLeaf, i);
        described->table->on_source->leaves[i]->is_due =
            !leaf_is_prepared(leaf) &&
            (leaf->publication_entry != 0 || !g_hash_table_contains(settled, GUINT_TO_POINTER(leaf->leaf->oid)));
    }
}

static GHashTable *find_settled_leaves(const Pb__Plan *plan)
{
    GHashTable *settled = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; plan != NULL && i < plan->n_tables; i++) {
        for (size_t k = 0; k < plan->tables[i]->on_source->n_leaves; k++) {
            if (!plan->tables[i]->on_source->leaves[k]->is_due) {
                g_hash_table_add(settled, GUINT_TO_POINTER(plan->tables[i]->on_source->leaves[k]->oid));
            }
        }
    }
    return settled;
}

/* A rule that fits no table of its wildcard is a mistake, and a table that the spokes have had must not just fall away.
 */
static bool is_stray(const ResolvedTables *resolved, guint index, GHashTable *earlier)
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

/* A table may not be prepared, which the survey has not held against those that take their spokes from it. */
static void spread_problems(Pb__Plan *plan)
{
    g_autoptr(GArray) order = plan_by_rank(plan);

    for (guint i = 0; i < order->len; i++) {
        Pb__Table *table = plan->tables[g_array_index(order, uint32_t, i)];

        for (size_t k = 0; table->problem[0] == '\0' && k < table->routing->n_links; k++) {
            const int64_t anchor = plan_find_anchor(plan, table, table->routing->links[k]);

            if (anchor < 0 || plan->tables[anchor]->problem[0] != '\0') {
                message_take_text(&table->problem,
                                  g_strdup_printf("%s takes its spokes from a table that is left out", table->label));
            }
        }
    }
}

/* A sequence that cannot be read would lag on the spokes. It stands in the plan as a missing table does, so that `wait`
 * and `status` fail, while its table's rows go on. */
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

/* An epoch's first plan also holds for the changes since the slot was made. If guarded columns have been altered
 * meanwhile, those changes may have them under other names. */
static void doubt_backlog(Pb__Table *table, GHashTable *filter_guards)
{
    const Pb__FilterGuard *claim = g_hash_table_lookup(filter_guards, GUINT_TO_POINTER(table->oid));

    table->change->is_lost = table->change->needs_load =
        claim != NULL && claim->attributes != 0 && claim->attributes != table->on_source->attributes;
}

/* A wildcard passes over an unlogged table. One that the spokes have had would go stale there, so it stays as a
 * problem. */
static bool add_unlogged_tables(Pb__Plan *plan, const ResolverInput *input, GHashTable *earlier, GError **error)
{
    g_autoptr(GHashTable) present = tables_by_oid(plan);
    g_autoptr(GString) missing = array_new();

    for (size_t i = 0; input->previous != NULL && i < input->previous->n_tables; i++) {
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
        const Pb__Table *before =
            g_hash_table_lookup(earlier, GUINT_TO_POINTER((uint32_t)result_integer(unlogged, row, 0)));
        g_autoptr(GError) problem = NULL;

        if (entry == NULL || entry->skip) {
            continue;
        }
        error_set(&problem, ERROR_PROBLEM, "%s: %s has become unlogged, so it has no changes to read", entry->place,
                  PQgetvalue(unlogged, row, 3));
        error_hint(&problem, "give it an entry with `skip: true`, or on the source: ALTER TABLE %s SET LOGGED",
                   PQgetvalue(unlogged, row, 3));
        Pb__Table *table = message_copy(before);
        table_forget_change(table);
        table->change->is_lost = table->change->needs_load = false;
        message_take_text(&table->problem, g_strdup(problem->message));
        MESSAGE_APPEND(plan, tables, table);
    }
    return unlogged != NULL;
}

static Pb__Plan *build_plan(const ResolverInput *input, GError **error)
{
    g_autoptr(ResolvedTables) resolved = tables_resolve(input, error);
    g_autoptr(GHashTable) settled = find_settled_leaves(input->previous);
    g_autoptr(GHashTable) earlier = tables_by_oid(input->previous);
    /* Before the first plan, `previous` has only the stored claims. */
    const bool is_first = input->previous != NULL && input->previous->spec == NULL;
    g_autoptr(GHashTable) filter_guards = filter_guard_by_oid(is_first ? input->previous : NULL);
    EventTriggerState watch;

    if (resolved == NULL ||
        !catalog_read_event_trigger(input->catalog, input->spec, input->publication, &watch, error)) {
        return NULL;
    }
    for (guint i = 0; i < resolved->tables->len; i++) {
        CatalogTable *described = resolved_table(resolved, i);
        const GPtrArray *faults = resolved_faults(resolved, i);
        g_autoptr(GError) problem = NULL;
        const Pb__Table *before = g_hash_table_lookup(earlier, GUINT_TO_POINTER(described->oid));

        if (is_stray(resolved, i, earlier)) {
            const Finding *fault = faults->pdata[faults->len - 1];

            MESSAGE_APPEND(resolved->plan, skipped_tables, g_strdup_printf("%s: %s", fault->place, fault->message));
            continue;
        }
        if (!plan_builder_seal(described, &problem) || faults->len > 0 || described->awaits_rows) {
            find_due_leaves(described, settled);
        }
        if (faults->len > 0) {
            g_clear_error(&problem);
            finding_to_error(faults->pdata[0], &problem);
        }
        message_take_text(&described->table->problem, g_strdup(problem != NULL ? problem->message : NULL));
        if (before != NULL) {
            plan_history_carry(described->table, before);
        }
        doubt_backlog(described->table, filter_guards);
        filter_guard_add(resolved->plan, described);
        MESSAGE_APPEND(resolved->plan, tables, (Pb__Table *)g_steal_pointer(&described->table));
    }
    spread_problems(resolved->plan);
    resolved->plan->spec = message_copy(input->spec);
    resolved->plan->log_oid = watch.has_entries ? watch.key_oid : 0;
    resolved->plan->publication = g_strdup(input->publication);
    return event_trigger_read_key(input->catalog, &watch, resolved->plan, error) &&
                   catalog_probe_read_triggers(input->catalog, resolved->plan, error) &&
                   upstream_read(input->catalog, resolved->plan, error) &&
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
    g_autoptr(GPtrArray) guards = filter_guard_unite(stored, input->previous);
    Pb__Plan previous = input->previous != NULL ? *input->previous : *stored;
    ResolverInput with_guards = *input;

    previous.filter_guards = (Pb__FilterGuard **)guards->pdata;
    previous.n_filter_guards = guards->len;
    with_guards.previous = &previous;
    g_autoptr(Pb__Plan) plan = build_plan(&with_guards, error);
    const bool stores = filter_guard_store_is_needed(input->spec) || filter_guard_store_has_columns(stored) ||
                        (previous.spec != NULL && filter_guard_store_is_needed(previous.spec));
    return plan != NULL && computed_values_add_dependencies(input->catalog, plan, error) &&
                   named_objects_read(&with_guards, plan, error) &&
                   (!stores || filter_guard_store_write(input->constants, source, stored, plan, error))
               ? g_steal_pointer(&plan)
               : NULL;
}
