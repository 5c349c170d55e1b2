#include "capture/cut/cut_definitions.h"

#include "capture/plan/computed_values.h"
#include "capture/plan/table_hashes.h"
#include "plan/spec.h"
#include "postgres/catalog/catalog.h"
#include "postgres/catalog/columns.sql.h"
#include "postgres/definition/definition.h"
#include "proto/message.h"

/* Sets `*version` to that of the table's row in pg_class, or to 0 if its name or its columns are not the plan's. */
static bool read_version(Database *database, const Pb__Table *table, int64_t *version, GError **error)
{
    g_autofree char *oids = g_strdup_printf("{%u}", table->oid);
    g_autofree char *sql = g_strdup_printf("SELECT a.*, c.xmin FROM pg_class c LEFT JOIN (%s) AS a ON true "
                                           "WHERE c.oid = ANY ($1) AND c.oid = to_regclass($2) ORDER BY attnum",
                                           COLUMNS_SQL);
    g_autoptr(Rows) rows =
        rows_from_result(database_query_prepared(database, sql, PARAMETERS(oids, table->label), error));
    uint64_t attributes = 0;

    for (int row = 0; row < rows_count(rows); row++) {
        attributes = catalog_hash_column_version(attributes, rows, row);
    }
    *version = attributes == table->on_source->attributes ? rows_integer(rows, 0, COLUMNS_COUNT) : 0;
    return rows != NULL;
}

/* A definition is read by name, and later than the plan. After DDL in between, it could belong to another table. */
static bool add_definition(Database *database, Pb__Table *table, const char *begin, GError **error)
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
    return failure == NULL ? database_execute(database, "COMMIT", NULL, error)
                           : database_recover(database, &failure, error);
}

bool cut_definitions_add_changed(Database *database, const Pb__Plan *before, Pb__Plan *plan, GError **error)
{
    g_autoptr(GHashTable) earlier = tables_by_oid(before);
    bool ok = true;

    for (size_t i = 0; ok && i < plan->n_tables; i++) {
        Pb__Table *table = plan->tables[i];
        const Pb__Table *former = g_hash_table_lookup(earlier, GUINT_TO_POINTER(table->oid));
        if (former != NULL && table_differs_only_in_structure(table, former)) {
            ok = add_definition(database, table, "BEGIN; SET LOCAL lock_timeout = 500", error);
        }
    }
    return ok;
}

bool cut_definitions_add_for_first_cut(Database *database, Pb__Plan *plan, GError **error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < plan->n_tables; i++) {
        Pb__Table *table = plan->tables[i];
        ok = table->problem[0] != '\0' || !computed_values_concern(plan, table) ||
             add_definition(database, table, "BEGIN", error);
    }
    return ok;
}
