#include "target/postgres/ddl/site_replica_identity.h"

#include "base/log.h"
#include "postgres/client/quote.h"
#include "target/postgres/ddl/site_replica_identity.sql.h"
#include "target/postgres/session/ddl_script.h"

#define INVALID_COLUMN_REFERENCE "42P10"

/* Of site_replica_identity.sql. */
enum {
    PLACE,
    LEAF,
    IDENTITY,
    GENERATED,
    IS_STORED,
    PUBLICATION
};

static bool refuse(const PGresult *lacking, int row, GError **error)
{
    g_autofree char *column = quoted_identifier(PQgetvalue(lacking, row, GENERATED));

    error_set(error, ERROR_PROBLEM,
              "the target publishes %s, which has no key, without its generated column %s; so PostgreSQL refuses its "
              "updates and deletes",
              PQgetvalue(lacking, row, LEAF), column);
    return result_bool(lacking, row, IS_STORED)
               ? error_hint(error, "on the target: ALTER PUBLICATION %s SET (publish_generated_columns = stored)",
                            PQgetvalue(lacking, row, PUBLICATION))
               : error_hint(error, "on the target: ALTER TABLE %s DROP COLUMN %s", PQgetvalue(lacking, row, LEAF),
                            column);
}

static bool is_sent(const Pb__Table *table, const char *column)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        if (strcmp(table->columns[i]->name, column) == 0) {
            return true;
        }
    }
    return false;
}

/* Sets `*has_more` if the table must be checked again. */
static bool add_identity(Target *target, const Pb__Table *table, const PGresult *lacking, int row, IdentityNeed need,
                         bool *has_more, GError **error)
{
    const char *leaf = PQgetvalue(lacking, row, LEAF);
    const char *generated = PQgetvalue(lacking, row, GENERATED);
    g_autoptr(DdlScript) script = ddl_script_new(leaf);
    g_autofree char *column = quoted_identifier(generated);

    if (!PQgetisnull(lacking, row, IDENTITY)) {
        ddl_script_add(script, need == IDENTITY_REQUIRED ? STEP_REQUIRED : STEP_OPTIONAL,
                       "ALTER TABLE %s REPLICA IDENTITY %s", leaf, PQgetvalue(lacking, row, IDENTITY));
    } else if (need != IDENTITY_REQUIRED) {
        return true;
    } else if (is_sent(table, generated) && result_bool(lacking, row, IS_STORED)) {
        log_info(target->who, "makes %s of %s a plain column: the target publishes that table, and it has no key",
                 generated, table->label);
        ddl_script_add(script, STEP_REQUIRED, "ALTER TABLE %s ALTER COLUMN %s DROP EXPRESSION IF EXISTS", table->label,
                       column);
        *has_more = true;
    } else {
        return refuse(lacking, row, error);
    }
    return ddl_script_run(script, target, error);
}

bool site_has_publications(Target *target, bool *has_any, GError **error)
{
    g_autoptr(PGresult) any = pg_query(target, "SELECT FROM pg_publication LIMIT 1", NULL, error);

    *has_any = PQntuples(any) > 0;
    return any != NULL;
}

bool site_replica_identity_add(Target *target, const Pb__Table *const *tables, size_t count, IdentityNeed need,
                               GError **error)
{
    g_autoptr(GString) labels = array_new();
    bool publishes = false;
    bool ok = site_has_publications(target, &publishes, error);
    bool has_more = publishes && (need == IDENTITY_REQUIRED || !target->options->halts_on_ddl);

    for (size_t i = 0; has_more && i < count; i++) {
        array_add(labels, tables[i]->label);
    }
    while (ok && has_more) {
        g_autoptr(PGresult) lacking = pg_query(target, SITE_REPLICA_IDENTITY_SQL, PARAMETERS(labels->str), error);

        ok = lacking != NULL;
        has_more = false;
        for (int row = 0; ok && row < PQntuples(lacking); row++) {
            ok =
                add_identity(target, tables[result_integer(lacking, row, PLACE)], lacking, row, need, &has_more, error);
        }
    }
    return ok;
}

bool site_replica_identity_may_be_missing(const Target *target)
{
    return database_failed_with(pg_database(target), NOT_IN_PREREQUISITE_STATE) ||
           database_failed_with(pg_database(target), INVALID_COLUMN_REFERENCE);
}
