#include "target/postgres/session/table_owners.h"

#include "postgres/client/quote.h"
#include "target/postgres/session/table_owners.sql.h"

/* Of table_owners.sql. */
enum {
    ROOT,
    RELATION,
    OWNER,
    USER
};

/* The parameters of table_owners.sql. */
static GStrv list_names(const GPtrArray *tables)
{
    GString *schemas = array_new();
    GString *names = array_new();

    for (guint i = 0; i < tables->len; i++) {
        array_add(schemas, ((const Pb__Table *)tables->pdata[i])->schema);
        array_add(names, ((const Pb__Table *)tables->pdata[i])->name);
    }
    return g_memdup2((char *[]){g_string_free(schemas, FALSE), g_string_free(names, FALSE), NULL}, 3 * sizeof(char *));
}

static bool refuse(const PGresult *found, int row, GError **error)
{
    const char *relation = PQgetvalue(found, row, RELATION);
    const char *owner = PQgetvalue(found, row, OWNER);
    const char *user = PQgetvalue(found, row, USER);

    error_set(error, ERROR_PROBLEM, "%s on the target belongs to %s, who could run code through it as the superuser %s",
              relation, owner, user);
    error_hint(error,
               "put a user that is no superuser into the spoke's dsn, such as %s or a member of it; `trailhub check` "
               "then lists the grants that it needs",
               owner);
    return error_hint(error,
                      "or, if you trust the triggers and functions that the table uses, on the target: ALTER TABLE %s "
                      "OWNER TO %s",
                      relation, user);
}

GHashTable *table_owners_find(Database *database, const GPtrArray *tables, const char *place, GPtrArray *findings,
                              GError **error)
{
    g_auto(GStrv) names = list_names(tables);
    g_autoptr(PGresult) found = database_query_prepared(database, TABLE_OWNERS_SQL, (const char *const *)names, error);
    GHashTable *roots = found != NULL ? g_hash_table_new(NULL, NULL) : NULL;

    for (int row = 0; row < PQntuples(found); row++) {
        g_autoptr(GError) refusal = NULL;
        if (g_hash_table_add(roots, GUINT_TO_POINTER((uint32_t)result_integer(found, row, ROOT)))) {
            refuse(found, row, &refusal);
            findings_add_error(findings, SEVERITY_PROBLEM, "foreign_owner", place, refusal);
        }
    }
    return roots;
}

bool table_owners_check(Database *database, const GPtrArray *tables, GError **error)
{
    g_auto(GStrv) names = list_names(tables);
    g_autoptr(PGresult) found = database_query_prepared(database, TABLE_OWNERS_SQL, (const char *const *)names, error);

    return found != NULL && (PQntuples(found) == 0 || refuse(found, 0, error));
}

bool table_owners_check_named(Database *database, const char *schema, const char *name, GError **error)
{
    Pb__Table table = {.schema = (char *)schema, .name = (char *)name};

    return table_owners_check(database, &(GPtrArray){(void *[]){&table}, 1}, error);
}

bool table_owners_send_check(Pipeline *pipeline, const GPtrArray *tables, GError **error)
{
    g_auto(GStrv) names = list_names(tables);
    /* Plain SQL cannot raise an error, so this divides by zero. On the retry, table_owners_check() gives the reason. */
    g_autofree char *sql = g_strconcat("SELECT 1 / (count(*) = 0)::int FROM (", TABLE_OWNERS_SQL, ") AS found", NULL);
    const Statement check = {.sql = sql,
                             .parameter_count = 2,
                             .values = (const char *const *)names,
                             .rows = ANY_ROWS,
                             .subject = "the check that no ordinary role owns the tables"};

    return pipeline_send(pipeline, &check, error);
}
