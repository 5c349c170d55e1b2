#include "postgres/admin/trailhub_schema.h"

#include "postgres/admin/trailhub_schema_check.sql.h"
#include "postgres/admin/trailhub_schema_objects.sql.h"
#include "postgres/admin/trailhub_schema_seal.sql.h"

bool trailhub_schema_check(Database *database, const char *slot, GError **error)
{
    enum {
        OBJECT,
        OWNER,
        USER
    };
    g_autofree char *sql = g_strconcat(TRAILHUB_SCHEMA_OBJECTS_SQL, TRAILHUB_SCHEMA_CHECK_SQL, NULL);
    g_autoptr(PGresult) foreign = database_query(database, sql, PARAMETERS(slot), error);

    if (PQntuples(foreign) == 0) {
        return foreign != NULL;
    }
    error_set(error, ERROR_PROBLEM, "%s belongs to %s, who could gain the rights of %s through it",
              PQgetvalue(foreign, 0, OBJECT), PQgetvalue(foreign, 0, OWNER), PQgetvalue(foreign, 0, USER));
    return error_hint(error, "if trailhub was set up here as %s, connect as that user; otherwise drop it",
                      PQgetvalue(foreign, 0, OWNER));
}

bool trailhub_schema_inspect(Database *database, const char *slot, const char *place, GPtrArray *findings,
                             bool *is_ours, GError **error)
{
    g_autoptr(GError) failure = NULL;

    *is_ours = trailhub_schema_check(database, slot, &failure);
    if (error_is(failure, ERROR_PROBLEM)) {
        findings_add_error(findings, SEVERITY_PROBLEM, "foreign_owner", place, failure);
        return true;
    }
    return *is_ours || error_pass(error, &failure);
}

char *trailhub_schema_sealed(const char *creation)
{
    return g_strconcat(creation, "DO $$ DECLARE fix text; BEGIN FOR fix IN\n", TRAILHUB_SCHEMA_OBJECTS_SQL,
                       TRAILHUB_SCHEMA_SEAL_SQL, "LOOP EXECUTE fix; END LOOP; END $$;\n", NULL);
}

bool trailhub_schema_can_read(Database *database, const char *table, bool *can, GError **error)
{
    return result_has_rows(
        database_query(
            database,
            "SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'trailhub' AND "
            "relname = $1 AND relkind IN ('r', 'v') AND has_schema_privilege(n.oid, 'USAGE') AND "
            "has_table_privilege(c.oid, 'SELECT')",
            PARAMETERS(table), error),
        can);
}
