#include "target/postgres/table/local_rows.h"

#include "postgres/client/quote.h"
#include "target/postgres/session/table_owners.h"
#include "target/postgres/table/local_children.sql.h"
#include "target/postgres/table/local_rows.sql.h"

bool local_rows_exist(Database *database, const PgRelation *relation, bool *has_rows, GError **error)
{
    g_autoptr(PGresult) member =
        database_query_prepared(database, LOCAL_ROWS_SQL, PARAMETERS(bigint(relation->oid).text), error);

    if (member == NULL) {
        return false;
    }
    g_autofree char *sql =
        g_strdup_printf("SELECT FROM (SELECT xmin FROM %s%s %s LIMIT 1", relation->only, relation->name,
                        PQntuples(member) > 0 ? PQgetvalue(member, 0, 0) : ") AS all_rows");
    /* A parameter list, even an empty one, limits the text to one statement. */
    return result_has_rows(database_query(database, sql, (const char *const[]){NULL}, error), has_rows);
}

bool local_rows_check_children(Target *target, const PgRelation *relation, GError **error)
{
    enum {
        CHILD,
        PARENT,
        SCHEMA,
        NAME
    };
    if (relation->only[0] == '\0') {
        return true;
    }
    g_autoptr(PGresult) children = pg_query(target, LOCAL_CHILDREN_SQL, PARAMETERS(bigint(relation->oid).text), error);

    for (int row = 0; row < PQntuples(children); row++) {
        const char *child = PQgetvalue(children, row, CHILD);
        g_autofree char *sql = g_strdup_printf("SELECT FROM ONLY %s LIMIT 1", child);
        bool has_rows = false;
        if (!table_owners_check_named(pg_database(target), PQgetvalue(children, row, SCHEMA),
                                      PQgetvalue(children, row, NAME), error) ||
            !result_has_rows(pg_query(target, sql, NULL, error), &has_rows)) {
            return false;
        }
        if (has_rows) {
            error_set(error, ERROR_PROBLEM,
                      "a SELECT of it on the target also returns the rows of its child %s, which is not replicated",
                      child);
            return error_hint(error, "on the target: ALTER TABLE %s NO INHERIT %s", child,
                              PQgetvalue(children, row, PARENT));
        }
    }
    return children != NULL;
}
