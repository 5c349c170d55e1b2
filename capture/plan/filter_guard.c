#include "capture/plan/filter_guard.h"

#include "capture/plan/column_filter.h"
#include "plan/spec.h"
#include "plan/table_links.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

GHashTable *filter_guard_by_oid(const Pb__Plan *plan)
{
    GHashTable *filter_guards = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; plan != NULL && i < plan->n_filter_guards; i++) {
        g_hash_table_insert(filter_guards, GUINT_TO_POINTER(plan->filter_guards[i]->oid), plan->filter_guards[i]);
    }
    return filter_guards;
}

GPtrArray *filter_guard_unite(const Pb__Plan *stored, const Pb__Plan *plan)
{
    g_autoptr(GHashTable) known = filter_guard_by_oid(plan);
    GPtrArray *filter_guards = g_ptr_array_new();

    for (size_t i = 0; i < stored->n_filter_guards; i++) {
        if (!g_hash_table_contains(known, GUINT_TO_POINTER(stored->filter_guards[i]->oid))) {
            g_ptr_array_add(filter_guards, stored->filter_guards[i]);
        }
    }
    for (size_t i = 0; plan != NULL && i < plan->n_filter_guards; i++) {
        g_ptr_array_add(filter_guards, plan->filter_guards[i]);
    }
    return filter_guards;
}

/* A move from one wildcard's rule to another's is as the file has it. */
bool filter_guard_entry_guards(const Pb__TableSpec *entry)
{
    return entry->skip || entry->n_columns > 0 || entry->n_map > 0 ||
           (entry->name[0] != '\0' && (entry->where[0] != '\0' || entry_has_links(entry)));
}

bool filter_guard_guard_columns(const Pb__Spec *spec)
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

const Pb__TableSpec *filter_guard_entry(const Pb__Spec *spec, const Pb__FilterGuard *claim)
{
    const Pb__TableSpec *entry = spec_entry(spec, claim->schema, claim->name);

    return entry != NULL && strcmp(entry->name, claim->name) == 0 ? entry : NULL;
}

/* Whether the claim's entry still matches the table. Any other entry that it has then comes from an edit. */
static bool is_in_place(const Pb__FilterGuard *claim, const Pb__Table *table)
{
    return strcmp(claim->schema, table->schema) == 0 &&
           (claim->name[0] == '\0' || strcmp(claim->name, table->name) == 0);
}

bool filter_guard_forbid_wildcard(const Pb__FilterGuard *claim, const Pb__Spec *spec, const CatalogTable *table)
{
    if (table->spec->name[0] != '\0' || is_in_place(claim, table->table)) {
        return false;
    }
    const Pb__TableSpec *entry = filter_guard_entry(spec, claim);
    return entry == NULL || !filter_guard_entry_guards(entry) || !guards_alike(entry, table->spec);
}

/* A partition's claim lists no columns. They are those of its table's entry. */
static void recall_claim(Pb__Table *memory, const Pb__FilterGuard *claim, const Pb__Spec *spec,
                         const CatalogTable *table)
{
    const bool is_own = claim->oid == table->oid;
    const bool has_stayed = is_own && is_in_place(claim, table->table);
    const Pb__TableSpec *entry = claim->n_excluded == 0 && !has_stayed ? filter_guard_entry(spec, claim) : NULL;
    const size_t first = memory->routing->n_excluded;

    column_filter_add(memory, claim->excluded, claim->n_excluded, has_stayed ? table->table->label : claim->name);
    /* A leaf numbers its columns in its own way. */
    for (size_t i = first; !is_own && i < memory->routing->n_excluded; i++) {
        memory->routing->excluded[i]->attnum = 0;
    }
    if (entry != NULL && entry != table->spec) {
        column_filter_assume(memory, table->table, entry);
    }
}

Pb__Table *filter_guard_recall(GHashTable *filter_guards, const Pb__Spec *spec, const CatalogTable *table,
                               const Pb__Table *before)
{
    const Pb__FilterGuard *own = g_hash_table_lookup(filter_guards, GUINT_TO_POINTER(table->oid));
    Pb__Table *memory = before != NULL ? column_filter_recall(before) : MESSAGE_NEW(table);

    if (before == NULL && own != NULL) {
        recall_claim(memory, own, spec, table);
    }
    for (size_t i = 0; i < table->table->on_source->n_leaves; i++) {
        const Pb__FilterGuard *claim =
            g_hash_table_lookup(filter_guards, GUINT_TO_POINTER(table->table->on_source->leaves[i]->oid));

        if (claim != NULL && claim != own &&
            (own == NULL || claim->n_excluded > 0 || strcmp(claim->schema, own->schema) != 0 ||
             strcmp(claim->name, own->name) != 0)) {
            recall_claim(memory, claim, spec, table);
        }
    }
    return memory;
}

Pb__FilterGuard *filter_guard_add_bare(Pb__Plan *plan, uint32_t oid, const char *schema, const char *name)
{
    Pb__FilterGuard *claim = MESSAGE_NEW(filter_guard);

    claim->oid = oid;
    claim->schema = g_strdup(schema);
    claim->name = g_strdup(name);
    MESSAGE_APPEND(plan, filter_guards, claim);
    return claim;
}

void filter_guard_add(Pb__Plan *plan, const CatalogTable *described)
{
    const Pb__TableSpec *entry = described->spec;
    const Pb__Table *table = described->table;

    if (table->oid == 0 ||
        !(filter_guard_entry_guards(entry) || table->routing->n_excluded > 0 || table->on_source->n_overwritten > 0)) {
        return;
    }
    Pb__FilterGuard *claim = filter_guard_add_bare(plan, table->oid, entry->schema, entry->name);
    /* The doubt must outlast a plan that is never put into a cut. */
    claim->attributes = table->routing->n_excluded + table->on_source->n_overwritten == 0 ? 0
                        : table->change->is_lost ? ~table->on_source->attributes
                                                 : table->on_source->attributes;
    for (size_t i = 0; i < table->routing->n_excluded; i++) {
        MESSAGE_APPEND(claim, excluded, (Pb__ExcludedColumn *)message_copy(table->routing->excluded[i]));
    }
    for (size_t i = 0; i < table->on_source->n_overwritten; i++) {
        MESSAGE_APPEND(claim, excluded, (Pb__ExcludedColumn *)message_copy(table->on_source->overwritten[i]));
    }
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

    for (size_t i = 0; i < plan->n_filter_guards; i++) {
        g_hash_table_remove(earlier, GUINT_TO_POINTER(plan->filter_guards[i]->oid));
    }
    for (size_t i = 0; i < plan->n_tables; i++) {
        g_hash_table_remove(earlier, GUINT_TO_POINTER(plan->tables[i]->oid));
        for (size_t k = 0; k < plan->tables[i]->on_source->n_leaves; k++) {
            g_hash_table_remove(earlier, GUINT_TO_POINTER(plan->tables[i]->on_source->leaves[k]->oid));
        }
    }
    for (size_t i = 0; previous != NULL && i < previous->n_filter_guards; i++) {
        if (g_hash_table_contains(earlier, GUINT_TO_POINTER(previous->filter_guards[i]->oid))) {
            array_add_number(oids, previous->filter_guards[i]->oid);
        }
    }
    if (g_hash_table_size(earlier) == 0) {
        return true;
    }
    g_autoptr(PGresult) left = database_query(
        database, "SELECT oid FROM pg_class WHERE oid = ANY ($1::oid[]) ORDER BY 1", PARAMETERS(oids->str), error);
    for (int row = 0; row < PQntuples(left); row++) {
        MESSAGE_APPEND(plan, filter_guards,
                       (Pb__FilterGuard *)message_copy(
                           g_hash_table_lookup(earlier, GUINT_TO_POINTER((uint32_t)result_integer(left, row, 0)))));
    }
    return left != NULL;
}
