#include "capture/cut/catalog_poll.h"

#include "base/log.h"
#include "capture/ddl/plan_history.h"
#include "capture/plan/computed_values.h"
#include "capture/prepare/prepare.h"
#include "plan/spec.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition.h"
#include "proto/message.h"

static GHashTable *find_due(const Pb__Plan *plan)
{
    GHashTable *due = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < plan->n_tables; i++) {
        for (size_t k = 0; plan->tables[i]->problem[0] != '\0' && k < plan->tables[i]->on_source->n_leaves; k++) {
            if (plan->tables[i]->on_source->leaves[k]->is_due) {
                g_hash_table_add(due, GUINT_TO_POINTER(plan->tables[i]->on_source->leaves[k]->oid));
            }
        }
    }
    return due;
}

/* Such a leaf is given another replica identity, or else unpublished, even if its table is at fault. */
static bool fails_updates(const CatalogLeaf *leaf)
{
    return leaf->refuses_full && leaf->replica_identity == 'f' && leaf->publication_entry != 0;
}

/* Takes over `*failure`, and mends the transaction. */
static bool pass_over(Database *database, GError **failure, GError **error)
{
    const PGTransactionStatusType status = PQtransactionStatus(database->connection);

    if (status != PQTRANS_IDLE && status != PQTRANS_INERROR) {
        return error_pass(error, failure);
    }
    return status == PQTRANS_IDLE || database_execute(database, "ROLLBACK", NULL, error);
}

bool catalog_poll_prepare(const CaptureContext *capture, const ResolverInput *input, const Pb__Plan *plan,
                          bool *has_prepared, GError **error)
{
    g_autoptr(GHashTable) due = find_due(plan);
    g_autoptr(GPtrArray) leaves = g_ptr_array_new();
    g_autoptr(GPtrArray) surplus = g_ptr_array_new();
    g_autoptr(GError) failure = NULL;
    ResolverInput own = *input;

    if (g_hash_table_size(due) == 0) {
        return true;
    }
    own.use = CATALOG_FOR_PREPARE;
    g_autoptr(ResolvedTables) resolved = tables_resolve(&own, error);
    for (guint i = 0; resolved != NULL && i < resolved->tables->len; i++) {
        const CatalogTable *table = resolved_table(resolved, i);
        for (guint k = 0; k < table->leaves->len; k++) {
            CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, k);
            if (leaf_is_prepared(leaf) || !g_hash_table_contains(due, GUINT_TO_POINTER(leaf->leaf->oid))) {
                continue;
            }
            if (fails_updates(leaf) && leaf->logging.index == NULL) {
                g_ptr_array_add(surplus, leaf->label);
            } else if (fails_updates(leaf) || resolved_faults(resolved, i)->len == 0) {
                g_ptr_array_add(leaves, leaf);
            }
        }
    }
    if (leaves->len + surplus->len == 0) {
        return resolved != NULL;
    }
    *has_prepared = prepare_leaves(input->catalog, capture, input->publication, surplus, leaves, &failure);
    if (*has_prepared && leaves->len > 0) {
        log_info(capture->who, "has prepared %s%s", ((const CatalogLeaf *)leaves->pdata[0])->label,
                 leaves->len > 1 ? " and others" : "");
    }
    return *has_prepared || pass_over(input->catalog, &failure, error);
}

bool catalog_poll_find_dropped(Database *database, const Pb__Plan *before, Pb__Cut *cut, GError **error)
{
    g_autoptr(GHashTable) present = tables_by_oid(cut->plan);
    g_autoptr(GString) oids = array_new();

    for (size_t i = 0; before != NULL && before->spec != NULL && i < before->n_tables; i++) {
        const Pb__Table *table = before->tables[i];
        const Pb__TableSpec *entry = !g_hash_table_contains(present, GUINT_TO_POINTER(table->oid))
                                         ? spec_entry(before->spec, table->schema, table->name)
                                         : NULL;
        if (table->oid != 0 && entry != NULL && entry->name[0] == '\0') {
            array_add_number(oids, table->oid);
        }
    }
    if (array_is_empty(oids)) {
        return true;
    }
    g_autoptr(PGresult) gone = database_query(database, "SELECT unnest($1::oid[]) EXCEPT SELECT oid FROM pg_class",
                                              PARAMETERS(oids->str), error);
    for (int row = 0; row < PQntuples(gone); row++) {
        MESSAGE_APPEND(cut, dropped, (uint32_t)result_integer(gone, row, 0));
    }
    return gone != NULL;
}

/* Sets `*version` to that of the table's row in pg_class, or to 0 if its name or its columns are not the plan's. */
static bool read_version(Database *database, const Pb__Table *table, int64_t *version, GError **error)
{
    g_autoptr(PGresult) rows = database_query(
        database,
        "SELECT c.xmin, attnum, concat(a.xmin, attidentity) FROM pg_class c LEFT JOIN pg_attribute a ON attrelid = "
        "c.oid "
        "AND attnum > 0 AND NOT attisdropped WHERE c.oid = $1 AND c.oid = to_regclass($2) ORDER BY attnum",
        PARAMETERS(bigint(table->oid).text, table->label), error);
    uint64_t attributes = 0;

    for (int row = 0; row < PQntuples(rows) && !PQgetisnull(rows, row, 1); row++) {
        attributes = catalog_hash_field(attributes, rows, row, 2);
    }
    *version = PQntuples(rows) > 0 && attributes == table->on_source->attributes ? result_integer(rows, 0, 0) : 0;
    return rows != NULL;
}

/* A definition is read by name, and later than the plan. If DDL has come between, it may be another table's. */
static bool define(Database *database, Pb__Table *table, const char *begin, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Pb__TableDefinition) definition = NULL;
    int64_t before = 0;
    int64_t after = 0;

    if (database_execute(database, begin, NULL, &failure) && read_version(database, table, &before, &failure) &&
        before != 0 && (definition = definition_read(database, table, &failure)) != NULL &&
        read_version(database, table, &after, &failure) && after == before) {
        table->change->definition = g_steal_pointer(&definition);
    }
    return failure == NULL ? database_execute(database, "COMMIT", NULL, error) : pass_over(database, &failure, error);
}

bool catalog_poll_define(Database *database, const Pb__Plan *before, Pb__Cut *cut, GError **error)
{
    g_autoptr(GHashTable) earlier = tables_by_oid(before);
    bool sound = true;

    for (size_t i = 0; sound && i < cut->plan->n_tables; i++) {
        Pb__Table *table = cut->plan->tables[i];
        const Pb__Table *former = g_hash_table_lookup(earlier, GUINT_TO_POINTER(table->oid));
        if (former != NULL && plan_history_lacks_structure(table, former)) {
            sound = define(database, table, "BEGIN; SET LOCAL lock_timeout = 500", error);
        }
    }
    return sound;
}

bool catalog_poll_define_for_adoption(Database *database, Pb__Plan *plan, GError **error)
{
    bool sound = true;

    for (size_t i = 0; sound && i < plan->n_tables; i++) {
        Pb__Table *table = plan->tables[i];
        sound = table->problem[0] != '\0' || !computed_values_concern(plan, table) ||
                define(database, table, "BEGIN", error);
    }
    return sound;
}
