#include "target/sql/check/sql_check_server.h"

#include "base/sqlstate.h"
#include "target/sql/catalog/sql_catalog.h"

/* The columns of the dialect's `server_query`, which has a row for each finding. */
enum {
    KIND, /* "standby" or "grant" */
    IS_ERROR,
    MESSAGE,
    REMEDY,
    STATEMENT,
    SERVER_COLUMNS
};

static bool add_finding(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    const TargetReport *report = context;
    g_autofree char *kind = sql_value_copy_text(&row[KIND]);
    g_autofree char *message = sql_value_copy_text(&row[MESSAGE]);
    g_autofree char *remedy = sql_value_copy_text(&row[REMEDY]);
    g_autofree char *statement = sql_value_copy_text(&row[STATEMENT]);
    Finding *finding = findings_add(report->findings, row[IS_ERROR].integer != 0 ? SEVERITY_PROBLEM : SEVERITY_WARNING,
                                    g_intern_string(kind), report->place, "%s", message);

    finding_remedy(finding, "%s", remedy);
    finding_sql(finding, "%s", statement);
    return true;
}

static bool check_server_settings(SqlConnection *connection, const TargetReport *report, GError **error)
{
    static const SqlBinding bindings[SERVER_COLUMNS] = {BIND_TEXT, BIND_INTEGER, BIND_TEXT, BIND_TEXT, BIND_TEXT};
    const char *query = connection->dialect->catalog->server_query;

    if (connection->warning != NULL) {
        findings_add_error(report->findings, SEVERITY_WARNING, "setting", report->place, connection->warning);
    }
    return query == NULL || sql_query(connection, SQL_PLAIN(query),
                                      &(SqlReader){bindings, SERVER_COLUMNS, add_finding, (void *)report}, error);
}

static bool lacks_right(SqlConnection *connection, const RightProbe *probe)
{
    g_autoptr(GError) failure = NULL;

    return !sql_execute_once(connection, probe->sql, &failure) && sql_failed_with(connection, INSUFFICIENT_PRIVILEGE);
}

/* Adds the remedy. */
static void advise_grant(Finding *finding, const char *rights, const char *grantee)
{
    finding_remedy(finding, "have an administrator run:");
    finding_sql(finding, "GRANT %s %s", rights, grantee);
}

static bool check_rights(SqlConnection *connection, const TargetReport *report, GError **error)
{
    const CatalogDialect *catalog = connection->dialect->catalog;
    g_autoptr(GString) missing = g_string_new(NULL);
    g_autoptr(SqlTableInfo) existing = NULL;
    g_autofree char *grantee = sql_query_text(connection, catalog->grantee_query, error);

    if (grantee == NULL || !sql_catalog_read_table(connection, MISSING_TABLE, &existing, error)) {
        return false;
    }
    for (const RightProbe *probe = catalog->right_probes; existing == NULL && probe->right != NULL; probe++) {
        if (!lacks_right(connection, probe)) {
            continue;
        }
        if (probe->consequence == NULL) {
            g_string_append_printf(missing, "%s%s", missing->len > 0 ? ", " : "", probe->right);
        } else {
            advise_grant(findings_add(report->findings, SEVERITY_WARNING, "temporary", report->place,
                                      "the user lacks the right %s, so %s", probe->right, probe->consequence),
                         probe->right, grantee);
        }
    }
    if (missing->len > 0) {
        advise_grant(findings_add(report->findings, SEVERITY_PROBLEM, "grant", report->place,
                                  "the user lacks these rights on the target's database: %s", missing->str),
                     missing->str, grantee);
    }
    return true;
}

bool sql_check_server(SqlConnection *connection, const TargetReport *report, GError **error)
{
    const CatalogDialect *catalog = connection->dialect->catalog;

    return (catalog->short_lock_waits == NULL || sql_execute_once(connection, catalog->short_lock_waits, error)) &&
           check_server_settings(connection, report, error) &&
           (catalog->right_probes == NULL || check_rights(connection, report, error));
}
