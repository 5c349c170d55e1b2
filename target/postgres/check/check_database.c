#include "target/postgres/check/check_database.h"

#include "base/clock.h"
#include "postgres/admin/database_identity.h"
#include "postgres/admin/trailhub_schema.h"
#include "target/postgres/check/check_context.h"
#include "target/postgres/check/check_database.sql.h"
#include "target/postgres/state/state_schema.sql.h"
#include "target/postgres/table/privileges.h"

enum {
    ANSWER_MS = 20000
};

/* A subscriber stops at a table that it lacks, so a site that publishes all tables must know about trailhub's. */
static bool check_publications(const TargetCheck *check, GError **error)
{
    g_autoptr(PGresult) publications = database_query(
        check->database,
        "SELECT string_agg(quote_ident(pubname), ', ' ORDER BY pubname) FROM pg_publication p WHERE puballtables OR "
        "EXISTS (SELECT FROM pg_publication_tables t WHERE t.pubname = p.pubname AND schemaname = 'trailhub')",
        NULL, error);

    if (publications == NULL || PQgetisnull(publications, 0, 0)) {
        return publications != NULL;
    }
    Finding *finding = findings_add(check->findings, SEVERITY_WARNING, "published", check->place,
                                    "the target's publication %s includes the spoke's own tables in schema trailhub, "
                                    "and a subscriber that lacks them stops",
                                    PQgetvalue(publications, 0, 0));
    g_auto(GStrv) words = g_regex_split_simple("(?:\\s|--.*)+", STATE_SCHEMA_SQL, 0, 0);
    g_autoptr(GString) schema = g_string_new(NULL);
    for (char **word = words; *word != NULL; word++) {
        /* A subscriber may lack the table that a regclass names. */
        g_string_append_printf(schema, "%s ", strcmp(*word, "regclass,") == 0 ? "text," : *word);
    }
    g_auto(GStrv) statements = g_strsplit(schema->str, "; ", 0);
    finding_remedy(finding, "before the spoke starts, run on each subscriber:");
    finding_sql(finding, "CREATE SCHEMA IF NOT EXISTS trailhub");
    for (char **sql = statements; *sql != NULL; sql++) {
        if (g_str_has_prefix(*sql, "CREATE TABLE ")) {
            finding_sql(finding, "%s%s", *sql, strstr(*sql, " AS SELECT ") != NULL ? " WITH NO DATA" : "");
        }
    }
    return true;
}

static bool check_privileges(const TargetCheck *check, const GArray *sources, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    for (guint i = 0; i < sources->len; i++) {
        g_ptr_array_extend(tables, g_array_index(sources, SourceToCheck, i).summary->tables, NULL, NULL);
    }
    return privileges_find_missing(check->database, tables, check->place, check->findings, error);
}

static bool check_not_a_source(Database *database, TargetReport *report, const GArray *sources, GError **error)
{
    report->database_identity = database_identity_read(database, error);
    for (guint i = 0; report->database_identity != NULL && i < sources->len; i++) {
        const SourceToCheck *incoming = &g_array_index(sources, SourceToCheck, i);
        if (strcmp(incoming->database_identity, report->database_identity) == 0) {
            finding_shared_database(report, "source", incoming->configured->name);
        }
    }
    return report->database_identity != NULL;
}

static bool read_table_sources(Database *database, GHashTable *table_sources, GError **error)
{
    g_autoptr(PGresult) rows = database_query(
        database, "SELECT relation::oid, CASE WHEN state <> 'retired' THEN source END FROM trailhub.tables", NULL,
        error);

    for (int row = 0; row < PQntuples(rows); row++) {
        g_hash_table_insert(table_sources, GUINT_TO_POINTER((uint32_t)result_integer(rows, row, 0)),
                            result_copy(rows, row, 1));
    }
    return rows != NULL && database_execute(database, CHECK_RESET_SQL, NULL, error);
}

/* Everything runs in one transaction, because a pooler may give each transaction another session. */
static bool check_target(void *connection, const GArray *sources, TargetReport *report, GError **error)
{
    enum {
        IN_RECOVERY,
        MAY_READ_STATE,
        TEMPORARY_GRANT
    };
    g_autoptr(GHashTable) table_sources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Database *database = connection;
    TargetCheck check = {database, report, report->place, table_sources, report->findings, false};

    database->deadline_ms = clock_ms() + ANSWER_MS;
    if (!database_begin(database, READ_ONLY, error) ||
        !database_execute(database, "SET LOCAL lock_timeout = '2s'; SAVEPOINT " CHECK_SAVEPOINT, NULL, error) ||
        !check_not_a_source(database, report, sources, error)) {
        return false;
    }
    /* The target is a source's database. Any further advice would tell the user to change that source. */
    if (findings_have_errors(check.findings)) {
        return database_execute(database, "ROLLBACK", NULL, error);
    }
    g_autoptr(PGresult) state = database_query(database, CHECK_DATABASE_SQL, NULL, error);
    bool is_ours = false;
    if (state == NULL || !trailhub_schema_inspect(database, "", check.place, check.findings, &is_ours, error)) {
        return false;
    }
    check.has_target_state = is_ours && result_bool(state, 0, MAY_READ_STATE);
    if (!check_privileges(&check, sources, error) ||
        (check.has_target_state && !read_table_sources(database, table_sources, error))) {
        return false;
    }
    if (!PQgetisnull(state, 0, MAY_READ_STATE) && !result_bool(state, 0, MAY_READ_STATE)) {
        check.table_sources = NULL;
    }
    if (result_bool(state, 0, IN_RECOVERY)) {
        finding_remedy(
            findings_add(check.findings, SEVERITY_PROBLEM, "standby", check.place, "the target is a standby"),
            "point the dsn at the primary");
    }
    if (!PQgetisnull(state, 0, TEMPORARY_GRANT)) {
        Finding *finding =
            findings_add(check.findings, SEVERITY_WARNING, "temporary", check.place,
                         "the user may not make temporary tables, so `verify` cannot count or repair what differs");
        finding_remedy(finding, "have an administrator run:");
        finding_sql(finding, "%s", PQgetvalue(state, 0, TEMPORARY_GRANT));
    }
    bool ok = check_publications(&check, error);
    for (guint i = 0; ok && i < sources->len; i++) {
        const SourceToCheck *source = &g_array_index(sources, SourceToCheck, i);

        ok = money_check_locale(database, &source->summary->money, source->configured->name, check.place,
                                check.findings, error) &&
             check_tables(&check, source, error);
    }
    /* A pooler would close a connection that is left in a transaction. */
    return ok && database_execute(database, "ROLLBACK", NULL, error);
}

static char *server_of(const void *dsn)
{
    static const char *const keywords[] = {"service", "host", "hostaddr", "port", NULL};
    PQconninfoOption *options = PQconninfoParse(((const Dsn *)dsn)->text, NULL);
    GString *server = g_string_new(NULL);

    for (const PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++) {
        if (option->val != NULL && g_strv_contains(keywords, option->keyword)) {
            g_string_append_printf(server, "%s=%s ", option->keyword, option->val);
        }
    }
    PQconninfoFree(options);
    return g_string_free(server, FALSE);
}

static void *resolve_dsn(const Config *config, const ConfigDsn *configured, GError **error)
{
    return dsn_resolve(config, configured, error);
}

static void *connect_target(const void *dsn, Latch *latch, GError **error)
{
    return database_connect(dsn, CONNECT_TARGET, "check", latch, error);
}

const TargetChecker POSTGRES_CHECKER = {
    .resolve_dsn = resolve_dsn,
    .free_dsn = (GDestroyNotify)dsn_free,
    .server_of = server_of,
    .connect = connect_target,
    .check = check_target,
    .disconnect = (GDestroyNotify)database_close,
};
