#include "target/postgres/check/target_check.h"

#include "base/clock.h"
#include "postgres/admin/database_identity.h"
#include "postgres/admin/trailhub_schema.h"
#include "target/hints.h"
#include "target/postgres/check/check_publications.h"
#include "target/postgres/check/check_tables.h"
#include "target/postgres/check/target_check.sql.h"
#include "target/postgres/table/privileges.h"

#include <stdatomic.h>

/* One server may hold hundreds of targets, and its connections are the application's. */
enum {
    MOST_THREADS = 256,
    CONNECTIONS_PER_SERVER = 4,
    SILENCE_MS = 1000,
    ANSWER_MS = 20000
};

typedef struct {
    TargetReport *report;
    Dsn *dsn;
} TargetJob;

static void advise_temporary(const TargetCheck *check, const char *grant)
{
    Finding *finding =
        findings_add(check->findings, SEVERITY_WARNING, "temporary", check->place,
                     "the user may not make temporary tables, so `verify` cannot count or repair what differs");

    finding_remedy(finding, "have an administrator run:");
    finding_sql(finding, "%s", grant);
}

static bool check_rights(const TargetCheck *check, const GArray *sources, GError **error)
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

static bool check_apart(Database *database, TargetReport *report, const GArray *sources, GError **error)
{
    report->whereabouts = database_identity_read(database, error);
    for (guint i = 0; report->whereabouts != NULL && i < sources->len; i++) {
        const SourceToCheck *incoming = &g_array_index(sources, SourceToCheck, i);
        if (strcmp(incoming->database_identity, report->whereabouts) == 0) {
            report_shared(report, "source", incoming->source);
        }
    }
    return report->whereabouts != NULL;
}

static void check_spokes_apart(GArray *reports)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < reports->len; i++) {
        TargetReport *report = &g_array_index(reports, TargetReport, i);
        const char *owner = report->whereabouts != NULL ? g_hash_table_lookup(owners, report->whereabouts) : NULL;
        if (owner != NULL) {
            report_shared(report, "spoke", owner);
        } else if (report->whereabouts != NULL) {
            g_hash_table_insert(owners, report->whereabouts, report->spoke->name);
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

/* All in one transaction, since a pooler may give each another session. */
static bool check_target(Database *database, const TargetJob *call, const GArray *sources, GError **error)
{
    enum {
        IN_RECOVERY,
        MAY_READ_LEDGER,
        TEMPORARY_GRANT
    };
    g_autoptr(GHashTable) table_sources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    TargetCheck check = {database, call->report->spoke, call->dsn->place, table_sources, call->report->findings, false};

    database->deadline_ms = clock_ms() + ANSWER_MS;
    if (!database_begin(database, READ_ONLY, error) ||
        !database_execute(database, "SET LOCAL lock_timeout = '2s'; SAVEPOINT " CHECK_SAVEPOINT, NULL, error) ||
        !check_apart(database, call->report, sources, error)) {
        return false;
    }
    /* Any other advice would be to change a source. */
    if (findings_have_errors(check.findings)) {
        return database_execute(database, "ROLLBACK", NULL, error);
    }
    g_autoptr(PGresult) state = database_query(database, TARGET_CHECK_SQL, NULL, error);
    bool is_ours = false;
    if (state == NULL || !trailhub_schema_inspect(database, "", check.place, check.findings, &is_ours, error)) {
        return false;
    }
    check.has_target_state = is_ours && result_bool(state, 0, MAY_READ_LEDGER);
    if (!check_rights(&check, sources, error) ||
        (check.has_target_state && !read_table_sources(database, table_sources, error))) {
        return false;
    }
    if (!PQgetisnull(state, 0, MAY_READ_LEDGER) && !result_bool(state, 0, MAY_READ_LEDGER)) {
        check.table_sources = NULL;
    }
    if (result_bool(state, 0, IN_RECOVERY)) {
        finding_remedy(
            findings_add(check.findings, SEVERITY_PROBLEM, "standby", check.place, "the target is a standby"),
            "point the dsn at the primary");
    }
    if (!PQgetisnull(state, 0, TEMPORARY_GRANT)) {
        advise_temporary(&check, PQgetvalue(state, 0, TEMPORARY_GRANT));
    }
    bool sound = check_publications(database, check.place, check.findings, error);
    for (guint i = 0; sound && i < sources->len; i++) {
        const SourceToCheck *source = &g_array_index(sources, SourceToCheck, i);

        sound =
            money_check_locale(database, &source->summary->money, source->source, check.place, check.findings, error) &&
            check_tables(&check, source, error);
    }
    /* A pooler would close a connection that is left in a transaction. */
    return sound && database_execute(database, "ROLLBACK", NULL, error);
}

static void report_unchecked(TargetReport *report, const GError *cause)
{
    Finding *finding = findings_add_error(report->findings, SEVERITY_WARNING, "unreachable", report->place, cause);

    finding_remedy(finding, "the target is left unchecked, and its spoke checks it on connecting");
}

/* The calls are to one server. Once that has not answered, the rest need not wait for it again. */
static void make_calls(const GArray *calls, const GArray *sources)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(GError) silence = NULL;

    for (guint i = 0; i < calls->len; i++) {
        const TargetJob *call = &g_array_index(calls, TargetJob, i);
        const int64_t start_ms = clock_ms();
        g_autoptr(GError) failure = NULL;
        g_autoptr(Database) database =
            silence == NULL ? database_connect(call->dsn, CONNECT_TARGET, "check", latch, &failure) : NULL;
        call->report->is_checked = database != NULL && check_target(database, call, sources, &failure);
        if (!call->report->is_checked) {
            report_unchecked(call->report, failure != NULL ? failure : silence);
        }
        /* A refusal takes no time, and from a pooler may concern only one database. */
        if (database == NULL && error_is(failure, ERROR_RETRY) && clock_ms() - start_ms >= SILENCE_MS) {
            error_set(&silence, ERROR_RETRY, "cannot connect: its server does not answer");
        }
        findings_drop_repeats(call->report->findings);
    }
}

static char *server_of(const Dsn *dsn)
{
    static const char *const keywords[] = {"service", "host", "hostaddr", "port", NULL};
    PQconninfoOption *options = PQconninfoParse(dsn->text, NULL);
    GString *server = g_string_new(NULL);

    for (const PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++) {
        if (option->val != NULL && g_strv_contains(keywords, option->keyword)) {
            g_string_append_printf(server, "%s=%s ", option->keyword, option->val);
        }
    }
    PQconninfoFree(options);
    return g_string_free(server, FALSE);
}

/* A DSN that is not to be had on this host may well be on the spoke's. One that is malformed is wrong everywhere. */
static Dsn *resolve(const Config *config, TargetReport *report)
{
    const ConfigDsn *configured = &report->spoke->dsn;
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = configured->text != NULL ? config_expand_dsn(config, configured, &failure) : NULL;
    Dsn *dsn = text != NULL ? dsn_resolve(config, configured, &failure) : NULL;

    if (configured->text == NULL) {
        error_set(&failure, ERROR_CONFIG, "this file has no dsn for it");
    }
    if (text == NULL) {
        report_unchecked(report, failure);
    } else if (dsn == NULL) {
        findings_add_error(report->findings, SEVERITY_MISTAKE, "dsn", report->place, failure);
    }
    return dsn;
}

static void call_clear(void *call)
{
    dsn_free(((TargetJob *)call)->dsn);
}

/* `queues` has an array of Calls for each connection that will be open at a time. */
static void queue_call(GHashTable *queues, guint number, const TargetJob *call)
{
    g_autofree char *server = server_of(call->dsn);
    g_autofree char *key = g_strdup_printf("%s%u", server, number % CONNECTIONS_PER_SERVER);
    GArray *calls = g_hash_table_lookup(queues, key);

    if (calls == NULL) {
        calls = g_array_new(FALSE, FALSE, sizeof(TargetJob));
        g_array_set_clear_func(calls, call_clear);
        g_hash_table_insert(queues, g_steal_pointer(&key), calls);
    }
    g_array_append_vals(calls, call, 1);
}

typedef struct {
    GPtrArray *queues;
    const GArray *sources;
    atomic_uint next;
} JobQueues;

static void *work_through(void *context)
{
    JobQueues *round = context;

    for (guint i = round->next++; i < round->queues->len; i = round->next++) {
        make_calls(round->queues->pdata[i], round->sources);
    }
    return NULL;
}

static void list_queue(void *key G_GNUC_UNUSED, void *calls, void *queues)
{
    g_ptr_array_add(queues, calls);
}

/* Not a GThreadPool, whose threads cannot be joined: they would still be ending while OpenSSL cleans up at exit. */
static void make_all_calls(GHashTable *by_server, const GArray *sources)
{
    g_autoptr(GPtrArray) queues = g_ptr_array_new();
    JobQueues round = {queues, sources, 0};
    GThread *threads[MOST_THREADS];

    g_hash_table_foreach(by_server, list_queue, queues);
    const guint count = MIN(queues->len, MOST_THREADS);
    for (guint i = 0; i < count; i++) {
        threads[i] = g_thread_new("visit", work_through, &round);
    }
    for (guint i = 0; i < count; i++) {
        g_thread_join(threads[i]);
    }
}

static void report_clear(void *report)
{
    g_free(((TargetReport *)report)->place);
    g_free(((TargetReport *)report)->whereabouts);
    g_ptr_array_unref(((TargetReport *)report)->findings);
}

GArray *check_targets(const Config *config, const GArray *sources)
{
    GArray *reports = g_array_new(FALSE, TRUE, sizeof(TargetReport));
    g_autoptr(GHashTable) queues =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);

    g_array_set_clear_func(reports, report_clear);
    g_array_set_size(reports, config->spokes->len);
    for (guint i = 0; i < reports->len; i++) {
        TargetReport *report = &g_array_index(reports, TargetReport, i);
        const ConfigSpoke *spoke = config->spokes->pdata[i];
        *report = (TargetReport){.spoke = spoke,
                                 .place = g_strdup_printf("%s:%u", config->path, spoke->dsn.line),
                                 .findings = findings_new()};
        const TargetJob call = {report, resolve(config, report)};
        if (call.dsn != NULL) {
            queue_call(queues, i, &call);
        }
    }
    make_all_calls(queues, sources);
    check_spokes_apart(reports);
    return reports;
}
