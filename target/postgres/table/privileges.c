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

/* The parameters of privileges.sql: arrays of the tables' schemas, names and filled columns. */
static GStrv list_tables(const GPtrArray *tables)
{
    GString *schemas = array_new();
    GString *names = array_new();
    GString *filled = array_new();

    for (guint i = 0; i < tables->len; i++) {
        const Pb__Table *table = tables->pdata[i];
        g_autoptr(GString) columns = array_new();

        for (size_t k = 0; k < table->n_columns + table->n_map; k++) {
            array_add(columns,
                      k < table->n_columns ? table->columns[k]->name : table->map[k - table->n_columns]->column);
        }
        array_add(schemas, table->schema);
        array_add(names, table->name);
        array_add(filled, columns->str);
    }
    char *const lists[] = {g_string_free(schemas, FALSE), g_string_free(names, FALSE), g_string_free(filled, FALSE),
                           NULL};
    return g_memdup2(lists, sizeof lists);
}

/* `ours` is a query that returns the OIDs of tables. */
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

/* The session need not be a replica's if nothing on these tables depends on session_replication_role. */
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

static bool advise_replica_role(Database *database, GStrv lists, const char *place, GPtrArray *findings, GError **error)
{
    g_autoptr(PGresult) firing = find_firing(database, NAMED_TABLES_SQL, PARAMETERS(lists[0], lists[1]), error);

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
                  "table there would stop trailhub from writing to it",
                  PQgetvalue(firing, 0, USER));
    finding_remedy(finding, "have an administrator run:");
    finding_sql(finding, "%s", grant);
    return true;
}

bool privileges_find_missing(Database *database, const GPtrArray *tables, const char *place, GPtrArray *findings,
                             GError **error)
{
    static char *const names[] = {"positions", "tables",        "created_objects", "discards",
                                  "heartbeat", "ledger_format", "restored"};
    Pb__Table state_tables[G_N_ELEMENTS(names)];
    g_autoptr(GPtrArray) all = g_ptr_array_new();

    g_ptr_array_extend(all, (GPtrArray *)tables, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        state_tables[i] = (Pb__Table){.schema = "trailhub", .name = names[i]};
        g_ptr_array_add(all, &state_tables[i]);
    }
    g_auto(GStrv) lists = list_tables(all);
    return grants_check(database, PRIVILEGES_SQL, (const char *const *)lists, place, findings, error) &&
           (database->replica_role != NOT_REPLICA || advise_replica_role(database, lists, place, findings, error));
}

bool privileges_check_schema(Database *database, const char *schema, GError **error)
{
    /* No table has an empty name, so this asks about creating one. */
    Pb__Table missing = {.schema = (char *)schema, .name = ""};
    g_auto(GStrv) lists = list_tables(&(GPtrArray){(void *[]){&missing}, 1});

    return grants_require(database, PRIVILEGES_SQL, (const char *const *)lists, error);
}

bool privileges_check_tables(Database *database, const GPtrArray *relations, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    for (guint i = 0; i < relations->len; i++) {
        g_ptr_array_add(tables, (void *)((const PgRelation *)relations->pdata[i])->base.table);
    }
    g_auto(GStrv) lists = list_tables(tables);
    return table_owners_check(database, tables, error) &&
           grants_require(database, PRIVILEGES_SQL, (const char *const *)lists, error) &&
           check_firing(database, NAMED_TABLES_SQL, PARAMETERS(lists[0], lists[1]), error);
}

bool privileges_check_live_tables(Database *database, const char *source, GError **error)
{
    return check_firing(database, "SELECT relation::oid FROM trailhub.tables WHERE source = $1 AND state = 'live'",
                        PARAMETERS(source), error);
}
