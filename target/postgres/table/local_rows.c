#include "target/postgres/table/local_rows.h"

#include "postgres/client/quote.h"
#include "target/postgres/table/local_rows.sql.h"

bool occupancy_check(Database *database, const PgRelation *relation, bool *is_occupied, GError **error)
{
    g_autoptr(PGresult) member =
        database_query_often(database, LOCAL_ROWS_SQL, PARAMETERS(bigint(relation->oid).text), error);

    if (member == NULL) {
        return false;
    }
    g_autofree char *sql =
        g_strdup_printf("SELECT FROM (SELECT xmin FROM %s%s %s LIMIT 1", relation->only, relation->name,
                        PQntuples(member) > 0 ? PQgetvalue(member, 0, 0) : ") AS all_rows");
    /* Parameters, even none, keep it to one statement. */
    g_autoptr(PGresult) rows = database_query(database, sql, (const char *const[]){NULL}, error);

    *is_occupied = PQntuples(rows) > 0;
    return rows != NULL;
}
