#include "postgres/catalog/replica_identity.h"

#include "plan/table.h"
#include "plan/table_links.h"
#include "postgres/admin/trailhub_schema.h"
#include "postgres/catalog/shared_leaves.sql.h"
#include "postgres/client/quote.h"

static bool has_leaf(GHashTable *set, const CatalogLeaf *leaf)
{
    return set != NULL && g_hash_table_contains(set, GUINT_TO_POINTER(leaf->leaf->oid));
}

static GPtrArray *list_leaves(const GPtrArray *tables)
{
    GPtrArray *leaves = g_ptr_array_new();

    for (guint i = 0; i < tables->len; i++) {
        const CatalogTable *table = tables->pdata[i];
        for (guint k = 0; k < table->leaves->len; k++) {
            g_ptr_array_add(leaves, &g_array_index(table->leaves, CatalogLeaf, k));
        }
    }
    return leaves;
}

static gboolean is_full_despite_other_publication(const void *data, const void *unused G_GNUC_UNUSED)
{
    const CatalogLeaf *leaf = data;

    return leaf->other_publication != NULL && leaf->replica_identity == 'f';
}

static bool read_own(IdentityPolicy *policy, Database *database, const GPtrArray *tables, CatalogUse use,
                     GError **error)
{
    g_autoptr(GPtrArray) leaves = list_leaves(tables);
    g_autoptr(GHashTable) own_indexes = g_hash_table_new(NULL, NULL);
    bool is_readable = false;
    const bool asked = (use == CATALOG_FOR_CAPTURE &&
                        !g_ptr_array_find_with_equal_func(leaves, NULL, is_full_despite_other_publication, NULL)) ||
                       trailhub_schema_can_read(database, "prepared_tables", &is_readable, error);

    if (!is_readable) {
        return asked;
    }
    g_autoptr(PGresult) own = database_query(
        database, "SELECT relation::oid, own_identity, own_index FROM trailhub.prepared_tables", NULL, error);
    for (int row = 0; row < PQntuples(own); row++) {
        void *oid = GUINT_TO_POINTER((uint32_t)result_integer(own, row, 0));
        if (PQgetvalue(own, row, 1)[0] == 'f') {
            g_hash_table_add(policy->own_full, oid);
        }
        g_hash_table_insert(own_indexes, oid, PQgetvalue(own, row, 2));
    }
    for (guint i = 0; use == CATALOG_FOR_PREPARE && i < leaves->len; i++) {
        const CatalogLeaf *leaf = leaves->pdata[i];
        for (guint k = 0; k < leaf->indexes->len; k++) {
            UniqueIndex *index = leaf->indexes->pdata[k];
            index->is_ours =
                g_strcmp0(index->name, g_hash_table_lookup(own_indexes, GUINT_TO_POINTER(leaf->leaf->oid))) == 0;
        }
    }
    return own != NULL;
}

/* A relation keeps FULL if another subscriber may need its old rows. */
static bool read_spared(IdentityPolicy *policy, Database *database, const GPtrArray *tables, const char *publication,
                        GError **error)
{
    g_autoptr(GString) oids = array_new();

    for (guint i = 0; i < tables->len; i++) {
        const CatalogTable *table = tables->pdata[i];
        for (size_t k = 0; table->spec->old_rows_on_hub && k < table->table->on_source->n_leaves; k++) {
            g_hash_table_add(policy->spared, GUINT_TO_POINTER(table->table->on_source->leaves[k]->oid));
            array_add_number(oids, table->table->on_source->leaves[k]->oid);
        }
    }
    if (array_is_empty(oids)) {
        return true;
    }
    g_autoptr(PGresult) shared = database_query(database, SHARED_LEAVES_SQL, PARAMETERS(oids->str, publication), error);
    for (int row = 0; row < PQntuples(shared); row++) {
        g_hash_table_remove(policy->spared, GUINT_TO_POINTER((uint32_t)result_integer(shared, row, 0)));
    }
    return shared != NULL;
}

bool identity_policy_read(IdentityPolicy *policy, Database *database, const GPtrArray *tables, const char *publication,
                          CatalogUse use, GError **error)
{
    policy->spared = g_hash_table_new(NULL, NULL);
    policy->own_full = g_hash_table_new(NULL, NULL);
    return (use != CATALOG_FOR_PREPARE || read_spared(policy, database, tables, publication, error)) &&
           read_own(policy, database, tables, use, error);
}

void identity_policy_clear(IdentityPolicy *policy)
{
    g_clear_pointer(&policy->spared, g_hash_table_unref);
    g_clear_pointer(&policy->own_full, g_hash_table_unref);
}

/* The other publication does not matter if the owner has chosen FULL, or if no index could replace FULL. */
static bool can_ignore_other_publication(const IdentityPolicy *policy, const CatalogLeaf *leaf)
{
    return leaf->other_publication != NULL && ((leaf->replica_identity == 'f' && !has_leaf(policy->own_full, leaf)) ||
                                               row_identity_any_index(leaf->indexes) == NULL);
}

static FullPolicy full_policy(const IdentityPolicy *policy, const CatalogLeaf *leaf)
{
    return leaf->refuses_full               ? FULL_FAILS_UPDATES
           : has_leaf(policy->spared, leaf) ? FULL_IS_UNWANTED
           : policy->logs_all               ? FULL_IS_REQUIRED
                                            : FULL_IS_ALLOWED;
}

void identity_policy_apply(const IdentityPolicy *policy, CatalogTable *table)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    const bool is_constrained = !table_has_unconstrained_children(table->table);
    bool old_rows_on_hub = table->has_virtual_column || entry_logs_only_keys(table->spec);

    for (guint i = 0; i < table->leaves->len; i++) {
        CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, i);

        leaf->refuses_full = leaf->refuses_full && !can_ignore_other_publication(policy, leaf);
        old_rows_on_hub = old_rows_on_hub || leaf->refuses_full;
    }
    const bool is_chosen = row_identity_choose(table->table, table->spec, is_constrained ? table->indexes : none,
                                               old_rows_on_hub, &table->identity, &table->key_error);
    for (guint i = 0; is_chosen && i < table->leaves->len; i++) {
        CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, i);

        leaf->is_chunk = table->table->on_source->hypertable != 0 && leaf->leaf->oid != table->oid;
        leaf->wanted_identity = row_identity_choose_replica_identity(
            table->table, &table->identity, leaf->replica_identity, leaf->indexes, full_policy(policy, leaf));
    }
    if (table->unique_count <= table_has_firm_key(table->table) ||
        !(entry_has_links(table->spec) || table_is_routed_at_commit(table->table))) {
        g_clear_pointer(&table->table->routing->guarded, g_free);
        table->table->routing->n_guarded = 0;
    }
}
