#include "target/postgres/check/target_check.h"

#include "base/clock.h"
#include "postgres/admin/database_identity.h"
#include "postgres/admin/trailhub_schema.h"
#include "target/error_hints.h"
#include "target/postgres/check/check_context.h"
#include "target/postgres/check/target_check.sql.h"
#include "target/postgres/state/state_schema.sql.h"
#include "target/postgres/table/privileges.h"

/* One server may hold hundreds of targets, and the application needs its connections too. */
enum {
    MOST_THREADS = 256,
    CONNECTIONS_PER_SERVER = 4,
    SILENCE_MS = 1000,
    ANSWER_MS = 20000
};

typedef struct {
    TargetReport *report;
    Dsn *dsn; /* freed when the job has run */
    const GArray *sources;
} TargetJob;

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

static void report_shared(TargetReport *report, const char *role, const char *name)
{
    finding_remedy(findings_add(report->findings, SEVERITY_MISTAKE, "same_database", report->place,
                                "the dsn leads to the database of %s %s", role, name),
                   OWN_DATABASE_HINT);
}

static bool check_not_a_source(Database *database, TargetReport *report, const GArray *sources, GError **error)
{
    report->database_identity = database_identity_read(database, error);
    for (guint i = 0; report->database_identity != NULL && i < sources->len; i++) {
        const SourceToCheck *incoming = &g_array_index(sources, SourceToCheck, i);
        if (strcmp(incoming->database_identity, report->database_identity) == 0) {
            report_shared(report, "source", incoming->source);
        }
    }
    return report->database_identity != NULL;
}

static void check_shared_targets(GArray *reports)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < reports->len; i++) {
        TargetReport *report = &g_array_index(reports, TargetReport, i);
        const char *owner =
            report->database_identity != NULL ? g_hash_table_lookup(owners, report->database_identity) : NULL;
        if (owner != NULL) {
            report_shared(report, "spoke", owner);
        } else if (report->database_identity != NULL) {
            g_hash_table_insert(owners, report->database_identity, report->spoke->name);
        }
    }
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
static bool check_target(Database *database, const TargetJob *job, const GArray *sources, GError **error)
{
    enum {
        IN_RECOVERY,
        MAY_READ_STATE,
        TEMPORARY_GRANT
    };
    g_autoptr(GHashTable) table_sources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    TargetCheck check = {database, job->report->spoke, job->dsn->place, table_sources, job->report->findings, false};

    database->deadline_ms = clock_ms() + ANSWER_MS;
    if (!database_begin(database, READ_ONLY, error) ||
        !database_execute(database, "SET LOCAL lock_timeout = '2s'; SAVEPOINT " CHECK_SAVEPOINT, NULL, error) ||
        !check_not_a_source(database, job->report, sources, error)) {
        return false;
    }
    /* The target is a source's database. Any further advice would tell the user to change that source. */
    if (findings_have_errors(check.findings)) {
        return database_execute(database, "ROLLBACK", NULL, error);
    }
    g_autoptr(PGresult) state = database_query(database, TARGET_CHECK_SQL, NULL, error);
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

        ok =
            money_check_locale(database, &source->summary->money, source->source, check.place, check.findings, error) &&
            check_tables(&check, source, error);
    }
    /* A pooler would close a connection that is left in a transaction. */
    return ok && database_execute(database, "ROLLBACK", NULL, error);
}

static void report_unchecked(TargetReport *report, const GError *cause)
{
    Finding *finding = findings_add_error(report->findings, SEVERITY_WARNING, "unreachable", report->place, cause);

    finding_remedy(finding, "the target is left unchecked, and its spoke checks it on connecting");
}

/* The jobs are for one server. If it does not answer, the remaining jobs do not wait for it again. */
static void run_jobs(const GArray *jobs)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(GError) silence = NULL;

    for (guint i = 0; i < jobs->len; i++) {
        const TargetJob *job = &g_array_index(jobs, TargetJob, i);
        const int64_t start_ms = clock_ms();
        g_autoptr(Dsn) dsn = job->dsn;
        g_autoptr(GError) failure = NULL;
        g_autoptr(Database) database =
            silence == NULL ? database_connect(dsn, CONNECT_TARGET, "check", latch, &failure) : NULL;
        job->report->is_checked = database != NULL && check_target(database, job, job->sources, &failure);
        if (!job->report->is_checked) {
            report_unchecked(job->report, failure != NULL ? failure : silence);
        }
        /* A refusal is quick, and a pooler may refuse only one database. So only a slow failure counts. */
        if (database == NULL && error_is(failure, ERROR_RETRY) && clock_ms() - start_ms >= SILENCE_MS) {
            error_set(&silence, ERROR_RETRY, "cannot connect: its server does not answer");
        }
        findings_drop_repeats(job->report->findings);
    }
}

/* Jobs with the same key run one after another. */
static char *queue_key(const Dsn *dsn, guint number)
{
    static const char *const keywords[] = {"service", "host", "hostaddr", "port", NULL};
    PQconninfoOption *options = PQconninfoParse(dsn->text, NULL);
    GString *key = g_string_new(NULL);

    for (const PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++) {
        if (option->val != NULL && g_strv_contains(keywords, option->keyword)) {
            g_string_append_printf(key, "%s=%s ", option->keyword, option->val);
        }
    }
    PQconninfoFree(options);
    g_string_append_printf(key, "%u", number % CONNECTIONS_PER_SERVER);
    return g_string_free(key, FALSE);
}

/* A DSN that cannot be expanded on this host may still work on the spoke's. A malformed one is wrong everywhere. */
static Dsn *resolve_dsn(const Config *config, TargetReport *report)
{
    const ConfigDsn *configured = &report->spoke->dsn;
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = configured->text != NULL ? config_expand_dsn(config, configured, &failure) : NULL;
    Dsn *dsn = text != NULL ? dsn_resolve(config, configured, &failure) : NULL;

    if (configured->text == NULL) {
        error_set(&failure, ERROR_CONFIG, "the configuration has no dsn for it");
    }
    if (text == NULL) {
        report_unchecked(report, failure);
    } else if (dsn == NULL) {
        findings_add_error(report->findings, SEVERITY_MISTAKE, "dsn", report->place, failure);
    }
    return dsn;
}

static void *run_queues(void *waiting)
{
    for (const GArray *jobs = g_async_queue_try_pop(waiting); jobs != NULL; jobs = g_async_queue_try_pop(waiting)) {
        run_jobs(jobs);
    }
    return NULL;
}

static void report_clear(void *report)
{
    g_free(((TargetReport *)report)->place);
    g_free(((TargetReport *)report)->database_identity);
    g_ptr_array_unref(((TargetReport *)report)->findings);
}

GArray *check_targets(const Config *config, const GArray *sources)
{
    GArray *reports = g_array_new(FALSE, TRUE, sizeof(TargetReport));
    g_autoptr(GHashTable) queues =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autoptr(GAsyncQueue) waiting = g_async_queue_new();
    GThread *threads[MOST_THREADS];

    g_array_set_clear_func(reports, report_clear);
    g_array_set_size(reports, config->spokes->len);
    for (guint i = 0; i < reports->len; i++) {
        TargetReport *report = &g_array_index(reports, TargetReport, i);
        const ConfigSpoke *spoke = config->spokes->pdata[i];
        *report = (TargetReport){.spoke = spoke,
                                 .place = g_strdup_printf("%s:%u", config->path, spoke->dsn.line),
                                 .findings = findings_new()};
        const TargetJob job = {report, resolve_dsn(config, report), sources};
        if (job.dsn == NULL) {
            continue;
        }
        g_autofree char *key = queue_key(job.dsn, i);
        GArray *jobs = g_hash_table_lookup(queues, key);
        if (jobs == NULL) {
            jobs = g_array_new(FALSE, FALSE, sizeof(TargetJob));
            g_hash_table_insert(queues, g_steal_pointer(&key), jobs);
            g_async_queue_push(waiting, jobs);
        }
        g_array_append_val(jobs, job);
    }
    /* Not a GThreadPool: its threads cannot be joined, and would still be ending while OpenSSL cleans up at exit. */
    const guint count = MIN(g_hash_table_size(queues), MOST_THREADS);
    for (guint i = 0; i < count; i++) {
        threads[i] = g_thread_new("check", run_queues, waiting);
    }
    for (guint i = 0; i < count; i++) {
        g_thread_join(threads[i]);
    }
    check_shared_targets(reports);
    return reports;
}
