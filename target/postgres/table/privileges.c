#include "target/postgres/table/privileges.h"

#include "postgres/admin/grants.h"
#include "postgres/client/quote.h"
#include "target/postgres/session/table_owners.h"
#include "target/postgres/table/privileges.sql.h"
#include "target/postgres/table/replica_triggers.sql.h"

#define NAMED_TABLES_SQL                                                                       \
    "SELECT c.oid FROM ROWS FROM (unnest($1::name[]), unnest($2::name[])) AS w(schema, name) " \
    "JOIN pg_namespace n ON n.nspname = w.schema JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name"

/* Of replica_triggers.sql. */
enum {
    FIRING_TABLE,
    FIRING_CAUSE,
    USER
};

/* The array parameters of privileges.sql. */
typedef struct {
    GString *schemas;
    GString *names;
    GString *columns;
} NeededPrivileges;

static NeededPrivileges wanted_new(void)
{
    return (NeededPrivileges){array_new(), array_new(), array_new()};
}

static void wanted_clear(NeededPrivileges *wanted)
{
    g_string_free(wanted->schemas, TRUE);
    g_string_free(wanted->names, TRUE);
    g_string_free(wanted->columns, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NeededPrivileges, wanted_clear)

static void want_name(const NeededPrivileges *wanted, const char *schema, const char *name, const char *columns)
{
    array_add(wanted->schemas, schema);
    array_add(wanted->names, name);
    array_add(wanted->columns, columns);
}

static void want_table(const NeededPrivileges *wanted, const Pb__Table *table)
{
    g_autoptr(GString) columns = array_new();

    for (size_t i = 0; i < table->n_columns; i++) {
        array_add(columns, table->columns[i]->name);
    }
    for (size_t i = 0; i < table->n_map; i++) {
        array_add(columns, table->map[i]->column);
    }
    want_name(wanted, table->schema, table->name, columns->str);
}

static bool require(Database *database, const NeededPrivileges *wanted, GError **error)
{
    return grants_require(database, PRIVILEGES_SQL,
                          PARAMETERS(wanted->schemas->str, wanted->names->str, wanted->columns->str), error);
}

/* `ours` is a query for tables. */
static PGresult *find_firing(Database *database, const char *ours, const char *const *parameters, GError **error)
{
    g_autofree char *sql = g_strdup_printf("WITH ours AS (%s)\n%s", ours, REPLICA_TRIGGERS_SQL);
    return database_query(database, sql, parameters, error);
}

static char *replica_grant(const Database *database, const PGresult *firing)
{
    return g_strdup_printf(database_grants_settings(database) ? "GRANT SET ON PARAMETER session_replication_role TO %s"
                                                              : "ALTER ROLE %s SET session_replication_role = replica",
                           PQgetvalue(firing, 0, USER));
}

/* Where nothing would fire either way, it makes no difference whether the session is a replica's. */
static bool check_firing(Database *database, const char *ours, const char *const *parameters, GError **error)
{
    if (database->replica_role != NOT_REPLICA) {
        return true;
    }
    g_autoptr(PGresult) firing = find_firing(database, ours, parameters, error);
    if (firing == NULL || PQgetisnull(firing, 0, FIRING_TABLE)) {
        return firing != NULL;
    }
    g_autofree char *grant = replica_grant(database, firing);
    error_set(error, ERROR_PROBLEM,
              "%s on the target needs session_replication_role = replica, because of %s, and %s may not set that",
              PQgetvalue(firing, 0, FIRING_TABLE), PQgetvalue(firing, 0, FIRING_CAUSE), PQgetvalue(firing, 0, USER));
    return error_hint(error, "%s", grant);
}

static bool advise_replica_role(Database *database, const NeededPrivileges *wanted, const char *place,
                                GPtrArray *findings, GError **error)
{
    g_autoptr(PGresult) firing =
        find_firing(database, NAMED_TABLES_SQL, PARAMETERS(wanted->schemas->str, wanted->names->str), error);

    if (firing == NULL) {
        return false;
    }
    g_autofree char *grant = replica_grant(database, firing);
    Finding *finding =
        !PQgetisnull(firing, 0, FIRING_TABLE)
            ? findings_add(findings, SEVERITY_PROBLEM, "grant", place,
                           "%s may not set session_replication_role, which %s needs because of %s",
                           PQgetvalue(firing, 0, USER), PQgetvalue(firing, 0, FIRING_TABLE),
                           PQgetvalue(firing, 0, FIRING_CAUSE))
            : findings_add(
                  findings, SEVERITY_WARNING, "grant", place,
                  "%s may not set session_replication_role, so a trigger, rule or foreign key that is added to a "
                  "table there would stop the spoke",
                  PQgetvalue(firing, 0, USER));
    finding_remedy(finding, "have an administrator run:");
    finding_sql(finding, "%s", grant);
    return true;
}

bool privileges_find_missing(Database *database, const GPtrArray *tables, const char *place, GPtrArray *findings,
                             GError **error)
{
    static const char *const target[] = {"positions", "tables",        "created_objects", "discards",
                                         "heartbeat", "ledger_format", "restored"};
    g_auto(NeededPrivileges) wanted = wanted_new();

    for (guint i = 0; i < tables->len; i++) {
        want_table(&wanted, tables->pdata[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(target); i++) {
        want_name(&wanted, "trailhub", target[i], "{}");
    }
    return grants_check(database, PRIVILEGES_SQL,
                        PARAMETERS(wanted.schemas->str, wanted.names->str, wanted.columns->str), place, findings,
                        error) &&
           (database->replica_role != NOT_REPLICA || advise_replica_role(database, &wanted, place, findings, error));
}

bool privileges_check_schema(Database *database, const char *schema, GError **error)
{
    g_auto(NeededPrivileges) wanted = wanted_new();

    /* No table has that name, so it is one to create. */
    want_name(&wanted, schema, "", "{}");
    return require(database, &wanted, error);
}

bool privileges_check_tables(Database *database, const GPtrArray *relations, GError **error)
{
    g_auto(NeededPrivileges) wanted = wanted_new();
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    for (guint i = 0; i < relations->len; i++) {
        g_ptr_array_add(tables, (void *)((const PgRelation *)relations->pdata[i])->base.table);
        want_table(&wanted, tables->pdata[i]);
    }
    return table_owners_check(database, tables, error) && require(database, &wanted, error) &&
           check_firing(database, NAMED_TABLES_SQL, PARAMETERS(wanted.schemas->str, wanted.names->str), error);
}

bool privileges_check_live_tables(Database *database, const char *source, GError **error)
{
    return check_firing(database, "SELECT relation::oid FROM trailhub.tables WHERE source = $1 AND state = 'live'",
                        PARAMETERS(source), error);
}
