#include "capture/plan/upstream.h"

#include "plan/spec.h"
#include "proto/message.h"

#define FED_SQL                                                                                                       \
    "WITH fed AS (SELECT DISTINCT ON (relation) relation::oid, source, origin, source_oid FROM trailhub.tables JOIN " \
    "trailhub.positions USING (source) WHERE state <> 'retired' AND relation IS NOT NULL AND origin IS NOT NULL) "    \
    "SELECT *, 0 AS rank FROM fed"
#define FURTHER_SQL                                                                                \
    " UNION ALL SELECT relation, upstream_source, upstream_origin, upstream_table, rank FROM fed " \
    "JOIN trailhub.upstreams u ON u.source = fed.source AND source_table = source_oid ORDER BY rank"

bool upstream_read(Database *database, Pb__Plan *plan, GError **error)
{
    enum {
        RELATION,
        SOURCE,
        ORIGIN,
        SOURCE_OID
    };
    g_autoptr(PGresult) state = database_query(
        database,
        "SELECT to_regclass('trailhub.upstreams') IS NOT NULL WHERE to_regclass('trailhub.tables') IS NOT NULL", NULL,
        error);

    if (PQntuples(state) == 0) {
        return state != NULL;
    }
    g_autoptr(GHashTable) tables = tables_by_oid(plan);
    g_autoptr(PGresult) fed =
        database_query(database, result_bool(state, 0, 0) ? FED_SQL FURTHER_SQL : FED_SQL, NULL, error);
    for (int row = 0; row < PQntuples(fed); row++) {
        Pb__Table *table = g_hash_table_lookup(tables, GUINT_TO_POINTER((uint32_t)result_integer(fed, row, RELATION)));

        if (table != NULL) {
            Pb__Upstream *upstream = MESSAGE_NEW(upstream);
            upstream->source = result_copy(fed, row, SOURCE);
            upstream->database = g_ascii_strtoull(PQgetvalue(fed, row, ORIGIN), NULL, 16);
            upstream->oid = (uint32_t)result_integer(fed, row, SOURCE_OID);
            MESSAGE_APPEND(table, upstreams, upstream);
        }
    }
    return fed != NULL || database_hint_grant(database, "SELECT ON ALL TABLES IN SCHEMA trailhub", error);
}
