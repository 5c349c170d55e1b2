#include "capture/plan/skipped_tables.h"

#include "capture/plan/detached_tables.sql.h"
#include "capture/plan/filter_guard.h"
#include "plan/capture_config.h"
#include "plan/table.h"
#include "postgres/client/quote.h"

#define PARTITIONS_SQL                                                                                                 \
    "WITH RECURSIVE tree(root, oid) AS (SELECT t, t FROM unnest($1::oid[]) AS t UNION ALL SELECT root, inhrelid FROM " \
    "tree JOIN pg_inherits ON inhparent = tree.oid JOIN pg_class c ON c.oid = inhrelid AND c.relispartition) "         \
    "SELECT oid, root FROM tree WHERE oid <> root ORDER BY 1"

/* Each row has a relation and its parent. Gives the relation a guard for the parent's entry. */
static void share_guards(Pb__Plan *plan, GHashTable *filter_guards, const PGresult *pairs)
{
    for (int row = 0; row < PQntuples(pairs); row++) {
        const Pb__FilterGuard *parent = result_look_up(filter_guards, pairs, row, 1);

        filter_guard_add_bare(plan, (uint32_t)result_integer(pairs, row, 0), parent->schema, parent->name);
    }
}

static bool is_published(const CatalogTable *table)
{
    bool is = false;

    for (guint i = 0; i < table->leaves->len; i++) {
        is = is || g_array_index(table->leaves, CatalogLeaf, i).publication_entry != 0;
    }
    return is;
}

/* Without the event trigger, a partition can be created and detached between two polls. Adds the guard that it would
 * have had to `found`. */
static bool find_detached(const ResolvedTables *resolved, const ResolverInput *input, GHashTable *filter_guards,
                          GHashTable *previous, Pb__Plan *found, GError **error)
{
    g_autoptr(GString) unknown = array_new();
    g_autoptr(GString) guarded = array_new();

    for (guint i = 0; i < resolved->tables->len; i++) {
        const CatalogTable *table = resolved_table(resolved, i);

        if (g_hash_table_contains(filter_guards, GUINT_TO_POINTER(table->oid))) {
            array_add_number(guarded, table->oid);
        } else if (table->spec->name[0] == '\0' && !table->spec->skip && !is_published(table) &&
                   !g_hash_table_contains(previous, GUINT_TO_POINTER(table->oid))) {
            array_add_number(unknown, table->oid);
        }
    }
    if (array_is_empty(unknown) || array_is_empty(guarded)) {
        return true;
    }
    g_autoptr(PGresult) pairs =
        database_query(input->catalog, DETACHED_TABLES_SQL, PARAMETERS(unknown->str, guarded->str), error);
    share_guards(found, filter_guards, pairs);
    return pairs != NULL;
}

/* catalog_read() gives a skipped table no leaves. */
static bool guard_partitions(Pb__Plan *plan, Database *database, const GString *skipped, GError **error)
{
    if (array_is_empty(skipped)) {
        return true;
    }
    g_autoptr(GHashTable) filter_guards = filter_guard_by_oid(plan);
    g_autoptr(PGresult) pairs = database_query(database, PARTITIONS_SQL, PARAMETERS(skipped->str), error);
    share_guards(plan, filter_guards, pairs);
    return pairs != NULL;
}

static void warn_held_back(ResolvedTables *resolved, const Pb__Spec *spec, const CatalogTable *table,
                           const Pb__FilterGuard *guard)
{
    const Pb__TableSpec *entry = filter_guard_entry(spec, guard);
    Finding *finding =
        findings_add(resolved->warnings, SEVERITY_WARNING, "held_back", (entry != NULL ? entry : table->spec)->place,
                     "%s was under the entry %s.%s, and its wildcard would send more of it", table->table->label,
                     guard->schema, guard->name[0] != '\0' ? guard->name : "*");

    finding_remedy(finding, "it goes to no spoke until it has an entry of its own");
    MESSAGE_APPEND(resolved->plan, skipped_tables, g_strdup_printf("%s: %s", finding->place, finding->message));
}

bool skipped_tables_remove(ResolvedTables *resolved, const ResolverInput *input, GError **error)
{
    g_autoptr(GHashTable) filter_guards = filter_guard_by_oid(input->previous);
    g_autoptr(GHashTable) previous = tables_by_oid(input->previous);
    g_autoptr(Pb__Plan) detached = MESSAGE_NEW(plan);
    g_autoptr(GString) skipped = array_new();

    if (!find_detached(resolved, input, filter_guards, previous, detached, error)) {
        return false;
    }
    for (size_t i = 0; i < detached->n_filter_guards; i++) {
        g_hash_table_insert(filter_guards, GUINT_TO_POINTER(detached->filter_guards[i]->oid),
                            detached->filter_guards[i]);
    }
    for (guint i = resolved->tables->len; i-- > 0;) {
        const CatalogTable *table = resolved_table(resolved, i);
        const Pb__FilterGuard *guard = g_hash_table_lookup(filter_guards, GUINT_TO_POINTER(table->oid));
        const bool is_skipped = table->spec->skip && table->oid != 0 && !table->is_partition;

        if (table->spec->skip && table->oid == 0 && input->spec->allows_missing_skips && !input->spec->is_copy) {
            g_ptr_array_remove_index(resolved->tables, i);
            continue;
        }
        if (!is_skipped && (guard == NULL || !filter_guard_forbids_wildcard(guard, input->spec, table))) {
            continue;
        }
        g_autoptr(Pb__FilterGuard) known = filter_guard_recall(
            filter_guards, input->spec, table, g_hash_table_lookup(previous, GUINT_TO_POINTER(table->oid)));
        Pb__FilterGuard *kept =
            filter_guard_add_bare(resolved->plan, table->oid, is_skipped ? table->spec->schema : guard->schema,
                                  is_skipped ? table->spec->name : guard->name);
        column_filter_add(kept, known->excluded, known->n_excluded, "");
        kept->last_attnum = kept->n_excluded > 0 ? known->last_attnum : 0;
        if (is_skipped) {
            array_add_number(skipped, table->oid);
        } else {
            warn_held_back(resolved, input->spec, table, guard);
        }
        g_ptr_array_remove_index(resolved->tables, i);
    }
    return guard_partitions(resolved->plan, input->catalog, skipped, error);
}

static bool names_nothing(const ResolvedTables *resolved, const Pb__TableSpec *entry)
{
    bool is_missing = false;

    for (guint i = 0; !is_missing && i < resolved->tables->len; i++) {
        is_missing = resolved_table(resolved, i)->spec == entry && resolved_table(resolved, i)->oid == 0;
    }
    return is_missing;
}

void skipped_tables_check_children(const ResolvedTables *resolved, const Pb__Spec *spec, GHashTable *filter_guards,
                                   CatalogTable *table, GPtrArray *faults)
{
    Pb__Table *parent = table->table;

    for (guint i = table_is_own_leaf(parent) ? table->leaves->len : 0; i-- > 0;) {
        const Pb__FilterGuard *guard =
            g_hash_table_lookup(filter_guards, GUINT_TO_POINTER(parent->on_source->leaves[i]->oid));
        const bool is_foreign =
            guard != NULL && guard->oid != table->oid &&
            (strcmp(guard->schema, table->spec->schema) != 0 || strcmp(guard->name, table->spec->name) != 0);
        const Pb__TableSpec *entry = is_foreign ? filter_guard_entry(spec, guard) : NULL;

        if (entry == NULL || !filter_guard_entry_guards(entry) || !(entry->skip || names_nothing(resolved, entry))) {
            continue;
        }
        const char *label = g_array_index(table->leaves, CatalogLeaf, i).label;
        finding_remedy(findings_add(faults, SEVERITY_MISTAKE, "table", entry->place,
                                    "%s was under this entry, and would now go out as a part of %s", label,
                                    parent->label),
                       "give %s an entry of its own", label);
        g_array_remove_index(table->leaves, i);
        message_free(parent->on_source->leaves[i]);
        memmove((void *)&parent->on_source->leaves[i], (void *)&parent->on_source->leaves[i + 1],
                (--parent->on_source->n_leaves - i) * sizeof(Pb__Leaf *));
    }
}
