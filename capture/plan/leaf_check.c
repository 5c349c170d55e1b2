#include "capture/plan/leaf_check.h"

#include "plan/table.h"
#include "postgres/client/quote.h"

static bool check_partition(const Pb__Table *table, const CatalogLeaf *leaf, GHashTable *owners, GError **error)
{
    const Pb__Table *owner = g_hash_table_lookup(owners, GUINT_TO_POINTER(leaf->leaf->oid));

    if (!leaf->is_logged_table) {
        error_set(error, ERROR_CONFIG, "the partition %s of %s is foreign or unlogged, so its changes are not logged",
                  leaf->label, table->label);
        return error_hint(error,
                          "detach it, or list the other partitions in place of the table; if it is unlogged, "
                          "you can also run: ALTER TABLE %s SET LOGGED",
                          leaf->label);
    }
    if (owner != NULL) {
        error_set(error, ERROR_CONFIG, "%s and %s share the partition %s", owner->label, table->label, leaf->label);
        return error_hint(error, "list a partitioned table or its partitions, not both");
    }
    g_hash_table_insert(owners, GUINT_TO_POINTER(leaf->leaf->oid), (void *)table);
    return true;
}

static bool check_child(const Pb__Table *table, const CatalogLeaf *leaf, GError **error)
{
    if (!leaf->is_logged_table) {
        error_set(error, ERROR_CONFIG, "%s inherits from %s, but is foreign or unlogged, so its changes are not logged",
                  leaf->label, table->label);
        return error_hint(error,
                          "leave its rows out with the entry `%s: {skip: true}`; if it is unlogged, you can also "
                          "run: ALTER TABLE %s SET LOGGED",
                          leaf->label, leaf->label);
    }
    if (leaf->mismatched_column != NULL) {
        error_set(error, ERROR_CONFIG, "%s inherits from %s, but generates the column %s in another way", leaf->label,
                  table->label, leaf->mismatched_column);
        return error_hint(error, "give %s an entry of its own", leaf->label);
    }
    return true;
}

bool leaf_check_kinds(const CatalogTable *table, GHashTable *owners, GError **error)
{
    const bool is_own_leaf = table_is_own_leaf(table->table);
    bool ok = true;

    if (table->is_compressed) {
        const char *label = table->table->label;
        g_autofree char *literal = quoted_literal(label);

        error_set(error, ERROR_CONFIG,
                  "%s is a hypertable with compression, which moves rows out of its chunks without logging them",
                  label);
        return error_hint(error,
                          "leave it out with `skip: true`, unless you can do without compression: SELECT "
                          "decompress_chunk(c, true) FROM show_chunks(%s) c; ALTER TABLE %s SET (timescaledb.compress "
                          "= false)",
                          literal, label);
    }
    for (guint i = 0; ok && i < table->leaves->len; i++) {
        const CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, i);

        ok = is_own_leaf && leaf->leaf->oid != table->oid ? check_child(table->table, leaf, error)
                                                          : check_partition(table->table, leaf, owners, error);
    }
    return ok;
}

static void report_identity(const CatalogTable *table, const CatalogLeaf *leaf, GPtrArray *faults)
{
    const bool has_children = table_has_unconstrained_children(table->table);
    const char *why = has_children                   ? "since no key spans a table and its children"
                      : table->table->whole_old_rows ? "since it has no key"
                                                     : "since its replica identity logs too little";
    Finding *fault =
        leaf->other_publication != NULL
            ? findings_add(faults, SEVERITY_PROBLEM, "other_publication", table->spec->place,
                           "%s needs REPLICA IDENTITY FULL %s, but its updates would then fail: the publication %s "
                           "leaves some of its columns out",
                           leaf->label, why, leaf->other_publication)
            : findings_add(faults, SEVERITY_MISTAKE, "table", table->spec->place,
                           "%s needs REPLICA IDENTITY FULL %s, but its updates would then fail: it has a virtual "
                           "generated column",
                           leaf->label, why);

    finding_remedy(fault, leaf->other_publication != NULL
                              ? "publish all its columns there: drop the column list, and from "
                                "PostgreSQL 18 on set publish_generated_columns = stored"
                              : "make that column STORED");
    finding_remedy(fault, has_children
                              ? "or give each child an entry of its own"
                              : "or give the table a primary key and REPLICA IDENTITY DEFAULT, and declare no `key:`");
}

void leaf_check_identities(const CatalogTable *table, GPtrArray *faults)
{
    for (guint i = 0; i < table->leaves->len; i++) {
        const CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, i);
        const bool needs_full =
            table->table->whole_old_rows || (leaf->wanted_identity.index == NULL && !leaf->wanted_identity.is_in_place);

        if (leaf->refuses_full && needs_full) {
            report_identity(table, leaf, faults);
            return;
        }
    }
}
