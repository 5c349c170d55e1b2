#include "capture/upstream.h"

#include "proto/message.h"
#include "proto/spec.h"

bool upstream_read(Database *database, Pb__Plan *plan, GError **error)
{
    enum {
        RELATION,
        SOURCE,
        ORIGIN,
        SOURCE_OID
    };
    g_autoptr(PGresult) ledger =
        database_query(database, "SELECT WHERE to_regclass('trailhub.tables') IS NOT NULL", NULL, error);

    if (PQntuples(ledger) == 0) {
        return ledger != NULL;
    }
    g_autoptr(GHashTable) tables = tables_by_oid(plan);
    g_autoptr(PGresult) fed = database_query(
        database,
        "SELECT DISTINCT ON (relation) relation::oid, source, origin, source_oid FROM trailhub.tables JOIN "
        "trailhub.positions USING (source) WHERE state <> 'retired' AND relation IS NOT NULL AND origin IS NOT NULL",
        NULL, error);
    for (int row = 0; row < PQntuples(fed); row++) {
        Pb__Table *table = g_hash_table_lookup(tables, GUINT_TO_POINTER((uint32_t)result_integer(fed, row, RELATION)));

        if (table != NULL) {
            table->upstream = MESSAGE_NEW(upstream);
            table->upstream->source = result_copy(fed, row, SOURCE);
            table->upstream->database = g_ascii_strtoull(PQgetvalue(fed, row, ORIGIN), NULL, 16);
            table->upstream->oid = (uint32_t)result_integer(fed, row, SOURCE_OID);
        }
    }
    return fed != NULL || database_hint_grant(database, "SELECT ON ALL TABLES IN SCHEMA trailhub", error);
}
