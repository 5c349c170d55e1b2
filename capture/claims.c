#include "capture/claims.h"

#include "postgres/quote.h"
#include "proto/kin.h"
#include "proto/message.h"
#include "proto/spec.h"

GHashTable *claims_by_oid(const Pb__Plan *plan)
{
    GHashTable *claims = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; plan != NULL && i < plan->n_claims; i++) {
        g_hash_table_insert(claims, GUINT_TO_POINTER(plan->claims[i]->oid), plan->claims[i]);
    }
    return claims;
}

GPtrArray *claims_unite(const Pb__Plan *stored, const Pb__Plan *plan)
{
    g_autoptr(GHashTable) known = claims_by_oid(plan);
    GPtrArray *claims = g_ptr_array_new();

    for (size_t i = 0; i < stored->n_claims; i++) {
        if (!g_hash_table_contains(known, GUINT_TO_POINTER(stored->claims[i]->oid))) {
            g_ptr_array_add(claims, stored->claims[i]);
        }
    }
    for (size_t i = 0; plan != NULL && i < plan->n_claims; i++) {
        g_ptr_array_add(claims, plan->claims[i]);
    }
    return claims;
}

/* A move from one wildcard's rule to another's is as the file has it. */
bool claims_entry_guards(const Pb__TableSpec *entry)
{
    return entry->skip || entry->n_columns > 0 ||
           (entry->name[0] != '\0' && (entry->where[0] != '\0' || entry_has_kin(entry)));
}

static bool guards_alike(const Pb__TableSpec *one, const Pb__TableSpec *other)
{
    bool alike = one->skip == other->skip && strcmp(one->where, other->where) == 0 &&
                 one->lists_sent == other->lists_sent && one->n_columns == other->n_columns && !entry_has_kin(one);

    for (size_t i = 0; alike && i < one->n_columns; i++) {
        alike = strcmp(one->columns[i], other->columns[i]) == 0;
    }
    return alike;
}

const Pb__TableSpec *claims_find_escape(GHashTable *claims, const Pb__Spec *spec, const CatalogTable *table)
{
    const Pb__Claim *claim = g_hash_table_lookup(claims, GUINT_TO_POINTER(table->oid));
    const Pb__TableSpec *entry =
        claim != NULL && table->spec->name[0] == '\0' ? spec_entry(spec, claim->schema, claim->name) : NULL;

    return entry != NULL && strcmp(entry->name, claim->name) == 0 && claims_entry_guards(entry) &&
                   !guards_alike(entry, table->spec)
               ? entry
               : NULL;
}

static Pb__Claim *add_claim(Pb__Plan *plan, uint32_t oid, const Pb__TableSpec *entry)
{
    Pb__Claim *claim = MESSAGE_NEW(claim);

    claim->oid = oid;
    claim->schema = g_strdup(entry->schema);
    claim->name = g_strdup(entry->name);
    MESSAGE_APPEND(plan, claims, claim);
    return claim;
}

void claims_add(Pb__Plan *plan, const CatalogTable *table)
{
    if (table->oid == 0 || !claims_entry_guards(table->spec)) {
        return;
    }
    Pb__Claim *claim = add_claim(plan, table->oid, table->spec);
    for (size_t i = 0; i < table->table->n_withheld; i++) {
        MESSAGE_APPEND(claim, withheld, (Pb__Withheld *)message_copy(table->table->withheld[i]));
    }
    for (size_t i = 0; i < table->table->n_leaves; i++) {
        if (table->table->leaves[i]->oid != table->oid) {
            add_claim(plan, table->table->leaves[i]->oid, table->spec);
        }
    }
}

bool claims_carry(Pb__Plan *plan, const Pb__Plan *previous, Database *database, GError **error)
{
    g_autoptr(GHashTable) earlier = claims_by_oid(previous);
    g_autoptr(GString) oids = array_new();

    for (size_t i = 0; i < plan->n_claims; i++) {
        g_hash_table_remove(earlier, GUINT_TO_POINTER(plan->claims[i]->oid));
    }
    for (size_t i = 0; i < plan->n_tables; i++) {
        g_hash_table_remove(earlier, GUINT_TO_POINTER(plan->tables[i]->oid));
    }
    for (size_t i = 0; previous != NULL && i < previous->n_claims; i++) {
        if (g_hash_table_contains(earlier, GUINT_TO_POINTER(previous->claims[i]->oid))) {
            array_add_number(oids, previous->claims[i]->oid);
        }
    }
    if (g_hash_table_size(earlier) == 0) {
        return true;
    }
    g_autoptr(PGresult) left = database_query(
        database, "SELECT oid FROM pg_class WHERE oid = ANY ($1::oid[]) ORDER BY 1", PARAMETERS(oids->str), error);
    for (int row = 0; row < PQntuples(left); row++) {
        MESSAGE_APPEND(plan, claims,
                       (Pb__Claim *)message_copy(
                           g_hash_table_lookup(earlier, GUINT_TO_POINTER((uint32_t)result_integer(left, row, 0)))));
    }
    return left != NULL;
}
