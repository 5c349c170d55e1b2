#include "target/check/target_check.h"

#include "base/clock.h"
#include "target/check/target_findings.h"

/* One server may hold hundreds of targets, and the application needs its connections too. */
enum {
    MOST_THREADS = 256,
    CONNECTIONS_PER_SERVER = 4,
    SILENCE_MS = 1000
};

typedef struct {
    TargetReport *report;
    const TargetChecker *checker;
    void *dsn; /* freed when the job has run */
    const GArray *sources;
} TargetJob;

static void check_shared_targets(GArray *reports)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < reports->len; i++) {
        TargetReport *report = &g_array_index(reports, TargetReport, i);
        const char *owner =
            report->database_identity != NULL ? g_hash_table_lookup(owners, report->database_identity) : NULL;
        if (owner != NULL) {
            finding_shared_database(report, "spoke", owner);
        } else if (report->database_identity != NULL) {
            g_hash_table_insert(owners, report->database_identity, report->spoke->name);
        }
    }
}

static void report_unchecked(TargetReport *report, const GError *cause)
{
    Finding *finding = findings_add_error(report->findings, SEVERITY_WARNING, "unreachable", report->place, cause);

    finding_remedy(finding, "the target is left unchecked, and its spoke checks it on connecting");
}

/* The jobs are for one server. If it does not answer, the remaining jobs do not wait for it again. */
static void run_jobs(const GArray *jobs)
{
    g_autoptr(GError) silence = NULL;

    for (guint i = 0; i < jobs->len; i++) {
        const TargetJob *job = &g_array_index(jobs, TargetJob, i);
        const int64_t start_ms = clock_ms();
        g_autoptr(Latch) latch = latch_new();
        g_autoptr(GError) failure = NULL;
        void *connection = silence == NULL ? job->checker->connect(job->dsn, latch, &failure) : NULL;

        job->report->is_checked =
            connection != NULL && job->checker->check(connection, job->sources, job->report, &failure);
        if (connection == NULL && error_is(failure, ERROR_CONFIG)) {
            findings_add_error(job->report->findings, SEVERITY_MISTAKE, "dsn", job->report->place, failure);
        } else if (!job->report->is_checked) {
            report_unchecked(job->report, failure != NULL ? failure : silence);
        }
        /* A refusal is quick, and a pooler may refuse only one database. So only a slow failure counts. */
        if (connection == NULL && error_is(failure, ERROR_RETRY) && clock_ms() - start_ms >= SILENCE_MS) {
            error_set(&silence, ERROR_RETRY, "cannot connect: its server does not answer");
        }
        findings_drop_repeats(job->report->findings);
        g_clear_pointer(&connection, job->checker->disconnect);
        job->checker->free_dsn(job->dsn);
    }
}

/* A DSN that cannot be expanded on this host may still work on the spoke's. A malformed one is wrong everywhere. */
static void *resolve_dsn(const Config *config, const TargetChecker *checker, TargetReport *report)
{
    const ConfigDsn *configured = &report->spoke->dsn;
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = configured->text != NULL ? config_expand_dsn(config, configured, &failure) : NULL;
    void *dsn = text != NULL ? checker->resolve_dsn(config, configured, &failure) : NULL;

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

/* The jobs of one queue run one after another. */
static void queue_job(GHashTable *queues, GAsyncQueue *waiting, const TargetJob *job, guint number)
{
    g_autofree char *server = job->checker->server_of(job->dsn);
    g_autofree char *key = g_strdup_printf("%s %u", server, number % CONNECTIONS_PER_SERVER);
    GArray *jobs = g_hash_table_lookup(queues, key);

    if (jobs == NULL) {
        jobs = g_array_new(FALSE, FALSE, sizeof(TargetJob));
        g_hash_table_insert(queues, g_steal_pointer(&key), jobs);
        g_async_queue_push(waiting, jobs);
    }
    g_array_append_vals(jobs, job, 1);
}

GArray *check_targets(const Config *config, const GArray *sources, CheckerChoice choose)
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
        const TargetChecker *checker = choose(spoke);
        if (checker->check_settings != NULL) {
            checker->check_settings(sources, report);
        }
        const TargetJob job = {report, checker, resolve_dsn(config, checker, report), sources};
        if (job.dsn != NULL) {
            queue_job(queues, waiting, &job, i);
        }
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
