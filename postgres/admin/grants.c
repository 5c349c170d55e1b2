#include "postgres/admin/grants.h"

#include "base/text.h"

enum {
    MESSAGE,
    OBJECT,
    STATEMENT
};

/* Borrows from the result. */
static GPtrArray *distinct_values(const PGresult *missing, int first, int end, int column)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *values = g_ptr_array_new();

    for (int row = first; row < end; row++) {
        if (g_hash_table_add(seen, PQgetvalue(missing, row, column))) {
            g_ptr_array_add(values, PQgetvalue(missing, row, column));
        }
    }
    return values;
}

static void add_finding(GPtrArray *findings, const char *place, const PGresult *missing, int first, int end)
{
    g_autoptr(GPtrArray) objects = distinct_values(missing, first, end, OBJECT);
    g_autoptr(GPtrArray) statements = distinct_values(missing, first, end, STATEMENT);
    g_autofree char *list = text_list(objects, TEXT_LIST_BRIEF);
    Finding *finding =
        findings_add(findings, SEVERITY_PROBLEM, "grant", place, "%s %s", PQgetvalue(missing, first, MESSAGE), list);

    finding_remedy(finding, "have an administrator run in that database:");
    for (guint i = 0; i < statements->len; i++) {
        finding_sql(finding, "%s", (const char *)statements->pdata[i]);
    }
}

bool grants_check(Database *database, const char *sql, const char *const *parameters, const char *place,
                  GPtrArray *findings, GError **error)
{
    g_autoptr(PGresult) missing = database_query(database, sql, parameters, error);

    for (int first = 0, end = 1; first < PQntuples(missing); end++) {
        if (end == PQntuples(missing) ||
            strcmp(PQgetvalue(missing, end, MESSAGE), PQgetvalue(missing, first, MESSAGE)) != 0) {
            add_finding(findings, place, missing, first, end);
            first = end;
        }
    }
    return missing != NULL;
}

bool grants_require(Database *database, const char *sql, const char *const *parameters, GError **error)
{
    g_autoptr(PGresult) missing = database_query_prepared(database, sql, parameters, error);

    if (PQntuples(missing) == 0) {
        return missing != NULL;
    }
    g_autoptr(GPtrArray) statements = distinct_values(missing, 0, PQntuples(missing), STATEMENT);
    g_ptr_array_add(statements, NULL);
    g_autofree char *script = g_strjoinv("; ", (char **)statements->pdata);
    error_set(error, ERROR_PROBLEM, "permission denied: %s %s", PQgetvalue(missing, 0, MESSAGE),
              PQgetvalue(missing, 0, OBJECT));
    return error_hint(error, "%s", script);
}
