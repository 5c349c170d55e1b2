#include "capture/plan/column_scan.h"

#include "capture/plan/typed_columns.sql.h"
#include "postgres/client/quote.h"

#include <inttypes.h>

enum {
    PAGES_PER_STATEMENT = 1024
};

GString *table_oids_parameter(const Pb__Plan *plan)
{
    GString *oids = array_new();

    for (size_t i = 0; i < plan->n_tables; i++) {
        array_add_number(oids, plan->tables[i]->oid);
    }
    return oids;
}

PGresult *column_scan_find(Database *database, const char *oids, const char *types, GError **error)
{
    return database_query_prepared(database, TYPED_COLUMNS_SQL, PARAMETERS(oids, types), error);
}

static bool wants_more(const ColumnScan *scan)
{
    return !scan->is_unreadable && g_hash_table_size(scan->found) < scan->most;
}

static bool scan_leaf(Database *database, const Pb__Leaf *leaf, ColumnScan *scan, GError **error)
{
    g_autofree char *name = quoted_table(leaf->schema, leaf->name);
    bool has_more = true;

    for (uint64_t page = 0; has_more && wants_more(scan); page += PAGES_PER_STATEMENT) {
        const uint64_t end = MIN(page + PAGES_PER_STATEMENT, UINT32_MAX);
        g_autoptr(GError) failure = NULL;
        g_autofree char *sql = g_strdup_printf(
            "SET LOCAL lock_timeout = 100; WITH part(value) AS (SELECT %s FROM ONLY %s WHERE ctid >= '(%" PRIu64
            ",0)' AND ctid < '(%" PRIu64 ",0)') SELECT * FROM (SELECT pg_relation_size(%u) / "
            "current_setting('block_size')::int > %" PRIu64 " OFFSET 0) AS more LEFT JOIN (%s) AS found ON true",
            scan->expression, name, page, end, leaf->oid, end, scan->query);
        g_autoptr(PGresult) result = database_query(database, sql, NULL, &failure);

        if (error_is(failure, ERROR_RETRY) && !database_failed_with(database, LOCK_NOT_AVAILABLE)) {
            return error_pass(error, &failure);
        }
        for (int row = 0; row < PQntuples(result) && !PQgetisnull(result, row, 1); row++) {
            g_hash_table_add(scan->found, result_copy(result, row, 1));
        }
        scan->is_unreadable = result == NULL;
        has_more = result != NULL && result_bool(result, 0, 0);
    }
    return true;
}

bool column_scan_run(Database *database, const Pb__Table *table, ColumnScan *scan, GError **error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < table->on_source->n_leaves; i++) {
        ok = scan_leaf(database, table->on_source->leaves[i], scan, error);
    }
    return ok;
}
