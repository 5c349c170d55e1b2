#include "spoke/rights.h"

#include "postgres/quote.h"
#include "spoke/rights_firing.sql.h"
#include "spoke/rights_schema.sql.h"
#include "spoke/rights_table.sql.h"

bool rights_check_schema(Database *database, const char *schema, GError **error)
{
    g_autoptr(PGresult) grant = database_query(database, RIGHTS_SCHEMA_SQL, PARAMETERS(schema), error);

    if (PQntuples(grant) == 0) {
        return grant != NULL;
    }
    error_set(error, ERROR_PROBLEM, "permission denied to create tables in the schema %s on the target", schema);
    return error_hint(error, "%s", PQgetvalue(grant, 0, 0));
}

/* Where nothing would fire either way, it makes no difference whether the session is a replica's. */
static bool check_firing(Database *database, const char *ours, const char *parameter, GError **error)
{
    enum {
        TABLE,
        WHAT,
        USER
    };

    if (database->replica_role != NOT_REPLICA) {
        return true;
    }
    g_autofree char *sql = g_strdup_printf("WITH ours AS (%s)\n%s", ours, RIGHTS_FIRING_SQL);
    g_autoptr(PGresult) found = database_query(database, sql, PARAMETERS(parameter), error);
    if (PQntuples(found) == 0) {
        return found != NULL;
    }
    error_set(error, ERROR_PROBLEM,
              "%s on the target needs session_replication_role = replica, because of %s, and %s may not set that",
              PQgetvalue(found, 0, TABLE), PQgetvalue(found, 0, WHAT), PQgetvalue(found, 0, USER));
    return error_hint(error,
                      database_grants_settings(database) ? "GRANT SET ON PARAMETER session_replication_role TO %s"
                                                         : "ALTER ROLE %s SET session_replication_role = replica",
                      PQgetvalue(found, 0, USER));
}

bool rights_check_table(Database *database, const Target *target, const char *oid, GError **error)
{
    enum {
        GRANTS,
        BYPASS
    };
    const Pb__Table *table = target->table;
    const char *privileges = target->keeps_order && !target->is_referenced ? "{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}"
                                                                           : "{SELECT,INSERT,UPDATE,DELETE}";
    g_autoptr(GString) filled = array_new();

    for (size_t i = 0; i < table->n_columns; i++) {
        array_add(filled, table->columns[i]->name);
    }
    g_autoptr(PGresult) missing =
        database_query(database, RIGHTS_TABLE_SQL, PARAMETERS(oid, privileges, filled->str), error);
    if (PQntuples(missing) == 0) {
        return missing != NULL && error_set(error, ERROR_RETRY, "%s is gone from the target", table->label);
    }
    if (PQgetlength(missing, 0, GRANTS) > 0) {
        error_set(error, ERROR_PROBLEM, "permission denied to write %s on the target", table->label);
        return error_hint(error, "%s", PQgetvalue(missing, 0, GRANTS));
    }
    if (!PQgetisnull(missing, 0, BYPASS)) {
        error_set(error, ERROR_PROBLEM, "row security hides rows of %s on the target", table->label);
        return error_hint(error, "%s", PQgetvalue(missing, 0, BYPASS));
    }
    return check_firing(database, "SELECT $1::oid", oid, error);
}

bool rights_check_live_tables(Database *database, const char *source, GError **error)
{
    return check_firing(database, "SELECT relation::oid FROM trailhub.tables WHERE source = $1 AND state = 'live'",
                        source, error);
}
