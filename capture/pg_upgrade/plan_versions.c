#include "capture/pg_upgrade/plan_versions.h"

#include "capture/ddl/partial_change.h"
#include "capture/pg_upgrade/touched_relations.sql.h"
#include "capture/plan/computed_values.h"
#include "capture/plan/table_hashes.h"
#include "plan/capture_config.h"
#include "plan/table.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

/* Sets of the OIDs of what has changed since the upgrade. */
typedef struct {
    GHashTable *rejoined; /* the publication or a parent */
    GHashTable *redefined;
} TouchedRelations;

static bool find_touched(Database *database, const Pb__Plan *plan, uint32_t slot_xmin, const TouchedRelations *touched,
                         GError **error)
{
    g_autoptr(GString) oids = array_new();

    for (size_t i = 0; i < plan->n_tables; i++) {
        array_add_number(oids, plan->tables[i]->oid);
        for (size_t k = 0; k < plan->tables[i]->on_source->n_leaves; k++) {
            array_add_number(oids, plan->tables[i]->on_source->leaves[k]->oid);
        }
    }
    g_autoptr(PGresult) rows = database_query(database, TOUCHED_RELATIONS_SQL,
                                              PARAMETERS(oids->str, bigint(slot_xmin).text, plan->publication), error);
    for (int row = 0; row < PQntuples(rows); row++) {
        void *oid = GUINT_TO_POINTER((uint32_t)result_integer(rows, row, 0));
        if (result_bool(rows, row, 1)) {
            g_hash_table_add(touched->rejoined, oid);
        }
        if (result_bool(rows, row, 2)) {
            g_hash_table_add(touched->redefined, oid);
        }
    }
    return rows != NULL;
}

static void renew_leaves(Pb__Table *table, const Pb__Table *present, GHashTable *rejoined)
{
    const uint64_t load_hash = table->load_hash;

    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        Pb__Leaf *leaf = table->on_source->leaves[i];
        const int64_t found = table_find_leaf(present, leaf->oid);

        if (found >= 0 && !g_hash_table_contains(rejoined, GUINT_TO_POINTER(leaf->oid))) {
            leaf->history = present->on_source->leaves[found]->history;
        }
    }
    table_keep_load_hash(table, load_hash);
}

/* An index that is dropped, or a type that is renamed, leaves no new row in the table's part of the catalog. */
static bool has_same_parts(const Pb__Table *table, const Pb__Table *present)
{
    bool same = table->column_hash == present->column_hash && table->n_columns == present->n_columns &&
                table->n_indexes == present->n_indexes;

    for (size_t i = 0; same && i < table->n_indexes; i++) {
        same = table->indexes[i] == present->indexes[i];
    }
    for (size_t i = 0; same && i < table->n_columns; i++) {
        same = strcmp(table->columns[i]->type, present->columns[i]->type) == 0 &&
               table->columns[i]->n_label_versions == present->columns[i]->n_label_versions;
    }
    return same;
}

/* The spokes then get no definition, which a newer server might print in other words. */
static void renew_definition(Pb__Table *table, const Pb__Table *present)
{
    table->structure = present->structure;
    table->on_source->attributes = present->on_source->attributes;
    for (size_t i = 0; i < MIN(table->on_source->n_column_versions, present->on_source->n_column_versions); i++) {
        table->on_source->column_versions[i] = present->on_source->column_versions[i];
    }
    for (size_t i = 0; i < table->n_columns; i++) {
        for (size_t k = 0; k < table->columns[i]->n_label_versions; k++) {
            table->columns[i]->label_versions[k] = present->columns[i]->label_versions[k];
        }
    }
}

bool plan_versions_renew(Database *database, Pb__Plan *plan, const Pb__Plan *present, uint32_t slot_xmin,
                         GError **error)
{
    g_autoptr(GHashTable) rejoined = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) redefined = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) present_tables = tables_by_oid(present);

    if (!find_touched(database, plan, slot_xmin, &(TouchedRelations){rejoined, redefined}, error)) {
        return false;
    }
    for (size_t i = 0; i < plan->n_tables; i++) {
        Pb__Table *table = plan->tables[i];
        const Pb__Table *found = g_hash_table_lookup(present_tables, GUINT_TO_POINTER(table->oid));

        if (found == NULL || table->oid == 0) {
            continue;
        }
        renew_leaves(table, found, rejoined);
        if (!g_hash_table_contains(redefined, GUINT_TO_POINTER(table->oid)) && has_same_parts(table, found)) {
            renew_definition(table, found);
        }
    }
    computed_values_keep_dependencies(plan, present);
    plan->ignores_generated = present->ignores_generated;
    return true;
}
