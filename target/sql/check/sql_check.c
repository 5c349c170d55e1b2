#include "target/sql/check/sql_check.h"

#include "base/clock.h"
#include "base/sqlstate.h"
#include "target/check/target_findings.h"
#include "target/sql/check/sql_check_server.h"
#include "target/sql/check/sql_check_table.h"
#include "target/sql/state/sql_position.h"
#include "target/sql/state/sql_state_driver.h"
#include "target/sql/state/sql_table_states.h"
#include "target/sql/table/sql_table.h"

enum {
    ANSWER_MS = 20000
};

/* `check` only reads the target state. */
static const TargetDriver READING_DRIVER = {.state = &SQL_TABLE_STATES};

/* A call on a connection blocks, so another thread cancels it if the server stops answering. */
typedef struct {
    Latch *connection;
    Latch *timer; /* cancelled when the check is over */
    _Atomic int64_t due_ms;
} AnswerDeadline;

static void *cancel_when_late(void *context)
{
    AnswerDeadline *deadline = context;

    for (int64_t left_ms = ANSWER_MS; left_ms > 0; left_ms = deadline->due_ms - clock_ms()) {
        if (!latch_sleep(deadline->timer, left_ms, NULL)) {
            return NULL;
        }
    }
    latch_cancel(deadline->connection);
    return NULL;
}

static void check_source_settings(const SourceToCheck *source, const TargetReport *report)
{
    const GPtrArray *sequences = source->configured->sequences;

    for (guint i = 0; i < source->tables->len; i++) {
        const Pb__Table *table = source->tables->pdata[i];
        g_autoptr(GError) refusal = NULL;

        if (!sql_table_check_unmapped(table, &refusal)) {
            findings_add_error(report->findings, SEVERITY_MISTAKE, "map",
                               table->map[0]->place[0] != '\0' ? table->map[0]->place : report->place, refusal);
        }
    }
    if (sequences->len > 0) {
        finding_remedy(findings_add(report->findings, SEVERITY_WARNING, "sequence",
                                    ((const Pb__TableSpec *)sequences->pdata[0])->place,
                                    "`sequences` has no effect on this spoke, because only a spoke on PostgreSQL gets "
                                    "sequences"),
                       "the rows keep their numbers; set the target's own counters before the site inserts rows");
    }
}

static void check_settings(const GArray *sources, TargetReport *report)
{
    for (guint i = 0; i < sources->len; i++) {
        check_source_settings(&g_array_index(sources, SourceToCheck, i), report);
    }
}

/* Whether the last failure is that of a missing right, which has a finding of its own. */
static bool is_explained(const SqlTarget *target, const TargetReport *report)
{
    return sql_failed_with(target->connection, INSUFFICIENT_PRIVILEGE) && findings_have_errors(report->findings);
}

/* Without the table states, a table that the spoke has filled would look like the site's. */
static bool read_state(SqlTarget *target, const TargetReport *report, bool *is_read, GError **error)
{
    g_autoptr(GError) failure = NULL;

    *is_read = sql_position_check(target, &failure) && sql_table_states_load(target, &failure);
    if (*is_read || is_explained(target, report)) {
        return true;
    }
    if (error_is(failure, ERROR_RETRY) || sql_failed_with(target->connection, INSUFFICIENT_PRIVILEGE)) {
        return error_pass(error, &failure);
    }
    finding_mismatch(report, failure);
    return true;
}

/* `claimed` has the names of the tables of earlier sources too. */
static bool check_tables(SqlTarget *target, const SourceToCheck *source, GHashTable *claimed, AnswerDeadline *deadline,
                         const TargetReport *report, GError **error)
{
    for (guint i = 0; i < source->tables->len; i++) {
        const Pb__Table *table = source->tables->pdata[i];
        g_autoptr(GError) failure = NULL;

        deadline->due_ms = clock_ms() + ANSWER_MS;
        if (!sql_table_claim_name(target->dialect, claimed, table, &failure)) {
            finding_mismatch(report, failure);
        } else if (table->n_map == 0 && !sql_check_table(target, source, table, report, &failure)) {
            if (!is_explained(target, report)) {
                finding_unread(report, table->label, failure);
            }
            if (!sql_check_alive(target->connection, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool check_source(SqlConnection *connection, const SourceToCheck *source, GHashTable *claimed,
                         AnswerDeadline *deadline, const TargetReport *report, GError **error)
{
    TargetOptions options = {.driver = &READING_DRIVER,
                             .who = "check",
                             .spoke = report->spoke->name,
                             .source = source->configured->name,
                             .stores_empty_as_null = report->spoke->stores_empty_as_null};
    SqlTarget target = sql_target_on(connection, &options);
    bool is_read = false;
    const bool ok = read_state(&target, report, &is_read, error) &&
                    (!is_read || check_tables(&target, source, claimed, deadline, report, error));

    sql_table_states_free(target.states);
    g_datalist_clear(&options.driver_data);
    return ok;
}

static bool check_target(void *context, const GArray *sources, TargetReport *report, GError **error)
{
    SqlConnection *connection = context;
    g_autoptr(GHashTable) claimed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Latch) timer = latch_new();
    AnswerDeadline deadline = {connection->latch, timer, clock_ms() + ANSWER_MS};
    GThread *thread = g_thread_new("deadline", cancel_when_late, &deadline);

    report->database_identity = sql_database_identity(connection, error);
    bool ok = report->database_identity != NULL && sql_check_server(connection, report, error);
    for (guint i = 0; ok && i < sources->len; i++) {
        ok = check_source(connection, &g_array_index(sources, SourceToCheck, i), claimed, &deadline, report, error);
    }
    latch_cancel(timer);
    g_thread_join(thread);
    if (!ok && latch_is_cancelled(connection->latch)) {
        g_clear_error(error);
        error_set(error, ERROR_RETRY, "the target did not answer for %d seconds", ANSWER_MS / 1000);
    }
    return ok;
}

static void *resolve_dsn(const Config *config, const ConfigDsn *configured, GError **error)
{
    return sql_dsn_resolve(config, configured, error);
}

static char *server_of(const void *dsn)
{
    return sql_dsn_server(dsn);
}

static void *connect_target(const void *dsn, Latch *latch, GError **error)
{
    return sql_connect(dsn, SQL_OPEN_TO_INSPECT, latch, error);
}

const TargetChecker SQL_CHECKER = {
    .check_settings = check_settings,
    .resolve_dsn = resolve_dsn,
    .free_dsn = (GDestroyNotify)sql_dsn_free,
    .server_of = server_of,
    .connect = connect_target,
    .check = check_target,
    .disconnect = (GDestroyNotify)sql_disconnect,
};
