#include "capture/plan/filter_guard.h"

#include "plan/capture_config.h"
#include "plan/table_links.h"
#include "postgres/client/quote.h"

GHashTable *filter_guard_by_oid(const Pb__Plan *plan)
{
    GHashTable *filter_guards = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; plan != NULL && i < plan->n_filter_guards; i++) {
        g_hash_table_insert(filter_guards, GUINT_TO_POINTER(plan->filter_guards[i]->oid), plan->filter_guards[i]);
    }
    return filter_guards;
}

/* A wildcard's rule needs no guard: a table that moves to another wildcard is meant to take that one's rule. */
bool filter_guard_entry_guards(const Pb__TableSpec *entry)
{
    return entry->skip || entry->n_columns > 0 || entry->n_map > 0 ||
           (entry->name[0] != '\0' && (entry->where[0] != '\0' || entry_has_links(entry)));
}

bool filter_guard_spec_has_columns(const Pb__Spec *spec)
{
    bool guards = false;

    for (size_t i = 0; i < spec->n_tables; i++) {
        guards = guards || spec->tables[i]->n_columns > 0 || spec->tables[i]->n_map > 0;
    }
    return guards;
}

static bool guards_alike(const Pb__TableSpec *one, const Pb__TableSpec *other)
{
    bool alike = one->skip == other->skip && strcmp(one->where, other->where) == 0 &&
                 one->lists_sent == other->lists_sent && one->n_columns == other->n_columns &&
                 one->n_map == other->n_map && !entry_has_links(one);

    for (size_t i = 0; alike && i < one->n_columns; i++) {
        alike = strcmp(one->columns[i], other->columns[i]) == 0;
    }
    for (size_t i = 0; alike && i < one->n_map; i++) {
        alike = strcmp(one->map[i]->column, other->map[i]->column) == 0 &&
                strcmp(one->map[i]->expression, other->map[i]->expression) == 0;
    }
    return alike;
}

const Pb__TableSpec *filter_guard_entry(const Pb__Spec *spec, const Pb__FilterGuard *guard)
{
    const Pb__TableSpec *entry = spec_entry(spec, guard->schema, guard->name);

    return entry != NULL && strcmp(entry->name, guard->name) == 0 ? entry : NULL;
}

/* Whether the guard's entry still matches the table. If it has another entry even so, the configuration was edited. */
static bool is_in_place(const Pb__FilterGuard *guard, const Pb__Table *table)
{
    return strcmp(guard->schema, table->schema) == 0 &&
           (guard->name[0] == '\0' || strcmp(guard->name, table->name) == 0);
}

bool filter_guard_forbids_wildcard(const Pb__FilterGuard *guard, const Pb__Spec *spec, const CatalogTable *table)
{
    if (table->spec->name[0] != '\0' || is_in_place(guard, table->table)) {
        return false;
    }
    const Pb__TableSpec *entry = filter_guard_entry(spec, guard);
    return entry == NULL || !filter_guard_entry_guards(entry) || !guards_alike(entry, table->spec);
}

/* A partition's guard lists no columns, so those are taken from its entry. */
static void recall_guard(Pb__FilterGuard *known, const Pb__FilterGuard *guard, const Pb__Spec *spec,
                         const CatalogTable *table)
{
    const bool is_own = guard->oid == table->oid;
    const bool has_stayed = is_own && is_in_place(guard, table->table);
    const Pb__TableSpec *entry = guard->n_excluded == 0 && !has_stayed ? filter_guard_entry(spec, guard) : NULL;
    const size_t first = known->n_excluded;

    column_filter_add(known, guard->excluded, guard->n_excluded, has_stayed ? table->table->label : guard->name);
    known->last_attnum = is_own ? guard->last_attnum : known->last_attnum;
    /* A leaf has column numbers of its own, so only the names count. */
    for (size_t i = first; !is_own && i < known->n_excluded; i++) {
        known->excluded[i]->attnum = 0;
    }
    if (entry != NULL && entry != table->spec) {
        column_filter_assume(known, table->table, entry);
    }
}

Pb__FilterGuard *filter_guard_recall(GHashTable *filter_guards, const Pb__Spec *spec, const CatalogTable *table,
                                     const Pb__Table *before)
{
    const Pb__FilterGuard *own = g_hash_table_lookup(filter_guards, GUINT_TO_POINTER(table->oid));
    Pb__FilterGuard *known = before != NULL ? column_filter_recall(before) : MESSAGE_NEW(filter_guard);

    if (before == NULL && own != NULL) {
        recall_guard(known, own, spec, table);
    }
    for (size_t i = 0; i < table->table->on_source->n_leaves; i++) {
        const Pb__FilterGuard *guard =
            g_hash_table_lookup(filter_guards, GUINT_TO_POINTER(table->table->on_source->leaves[i]->oid));

        if (guard != NULL && guard != own &&
            (own == NULL || guard->n_excluded > 0 || strcmp(guard->schema, own->schema) != 0 ||
             strcmp(guard->name, own->name) != 0)) {
            recall_guard(known, guard, spec, table);
        }
    }
    return known;
}

Pb__FilterGuard *filter_guard_add_bare(Pb__Plan *plan, uint32_t oid, const char *schema, const char *name)
{
    Pb__FilterGuard *guard = MESSAGE_NEW(filter_guard);

    guard->oid = oid;
    guard->schema = g_strdup(schema);
    guard->name = g_strdup(name);
    MESSAGE_APPEND(plan, filter_guards, guard);
    return guard;
}

void filter_guard_add(Pb__Plan *plan, const CatalogTable *described)
{
    const Pb__TableSpec *entry = described->spec;
    const Pb__Table *table = described->table;

    if (table->oid == 0 ||
        !(filter_guard_entry_guards(entry) || table->routing->n_excluded > 0 || table->on_source->n_overwritten > 0)) {
        return;
    }
    Pb__FilterGuard *guard = filter_guard_add_bare(plan, table->oid, entry->schema, entry->name);
    /* For a lost table it stores a hash that cannot match, in case this plan never gets into a cut. */
    guard->attributes = table->routing->n_excluded + table->on_source->n_overwritten == 0 ? 0
                        : table->change->is_lost ? ~table->on_source->attributes
                                                 : table->on_source->attributes;
    column_filter_add(guard, table->routing->excluded, table->routing->n_excluded, "");
    column_filter_add(guard, table->on_source->overwritten, table->on_source->n_overwritten, "");
    guard->last_attnum = guard->n_excluded > 0 ? column_filter_last_attnum(table) : 0;
    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        if (table->on_source->leaves[i]->oid != table->oid) {
            filter_guard_add_bare(plan, table->on_source->leaves[i]->oid, entry->schema, entry->name);
        }
    }
}

bool filter_guard_carry(Pb__Plan *plan, const Pb__Plan *previous, Database *database, GError **error)
{
    g_autoptr(GHashTable) earlier = filter_guard_by_oid(previous);
    g_autoptr(GString) oids = array_new();
    GHashTableIter each;

    for (size_t i = 0; i < plan->n_filter_guards; i++) {
        g_hash_table_remove(earlier, GUINT_TO_POINTER(plan->filter_guards[i]->oid));
    }
    for (size_t i = 0; i < plan->n_tables; i++) {
        g_hash_table_remove(earlier, GUINT_TO_POINTER(plan->tables[i]->oid));
        for (size_t k = 0; k < plan->tables[i]->on_source->n_leaves; k++) {
            g_hash_table_remove(earlier, GUINT_TO_POINTER(plan->tables[i]->on_source->leaves[k]->oid));
        }
    }
    g_hash_table_iter_init(&each, earlier);
    for (void *oid = NULL; g_hash_table_iter_next(&each, &oid, NULL);) {
        array_add_number(oids, GPOINTER_TO_UINT(oid));
    }
    if (g_hash_table_size(earlier) == 0) {
        return true;
    }
    g_autoptr(PGresult) left = database_query(
        database, "SELECT oid FROM pg_class WHERE oid = ANY ($1::oid[]) ORDER BY 1", PARAMETERS(oids->str), error);
    for (int row = 0; row < PQntuples(left); row++) {
        const Pb__FilterGuard *guard = result_look_up(earlier, left, row, 0);
        MESSAGE_APPEND(plan, filter_guards, (Pb__FilterGuard *)message_copy(guard));
    }
    return left != NULL;
}
