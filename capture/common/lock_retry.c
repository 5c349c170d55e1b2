#include "capture/common/lock_retry.h"

#include "base/log.h"

/* A commit for each table would take most of the time, so a batch of tables shares one. A batch holds its other locks
 * while it waits for one, so it hardly waits at all. If it fails, each of its tables gets its own transaction. */
enum {
    TABLES_PER_BATCH = 50,
    BATCH_LOCK_MS = 1,
    TABLE_LOCK_MS = 300,
    PAUSE_MS = 700
};

/* Either some of `steps`, or `sql`. */
typedef struct {
    const TableSteps *steps;
    guint first;
    guint count;
    const char *sql;
} StepTransaction;

/* Autovacuum gives way only to a session that has waited for deadlock_timeout. That is too long for a lock behind which
 * others queue. So a single table is first locked in a mode that does not block the application's statements. */
static GString *begin_sql(const StepTransaction *transaction)
{
    GString *sql = g_string_new("BEGIN;\nSET LOCAL trailhub.is_preparing = on;\n");

    if (transaction->steps != NULL && transaction->count == 1) {
        g_string_append_printf(sql,
                               "SELECT set_config('lock_timeout', (setting::int + %d)::text, true) FROM pg_settings "
                               "WHERE name = 'deadlock_timeout';\n"
                               "LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE;\n",
                               TABLE_LOCK_MS, (const char *)transaction->steps->tables->pdata[transaction->first]);
    }
    g_string_append_printf(sql, "SET LOCAL lock_timeout = %d;\n",
                           transaction->count > 1 ? BATCH_LOCK_MS : TABLE_LOCK_MS);
    return sql;
}

static bool append_rest(const StepTransaction *transaction, GString *sql, GError **error)
{
    const TableSteps *steps = transaction->steps;
    const bool is_written =
        steps == NULL || steps->write(steps->context, transaction->first, transaction->count, sql, error);

    g_string_append_printf(sql, "%sCOMMIT;\n", transaction->sql);
    return is_written;
}

/* If a lock is not available, rolls back and leaves `*is_done` false. */
static bool try_once(const StepTransaction *transaction, Database *database, bool *is_done, GError **error)
{
    g_autoptr(GString) begin = begin_sql(transaction);
    g_autoptr(GString) rest = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;

    *is_done = database_execute(database, begin->str, NULL, &failure) && append_rest(transaction, rest, &failure) &&
               database_execute(database, rest->str, NULL, &failure);
    return *is_done ||
           (database_failed_with(database, LOCK_NOT_AVAILABLE) ? database_execute(database, "ROLLBACK", NULL, error)
                                                               : error_pass(error, &failure));
}

bool step_run_bare(const StepRunner *runner, const char *sql, GError **error)
{
    if (runner->script == NULL) {
        return database_execute(runner->database, sql, NULL, error);
    }
    /* With an administrator's own search_path, another user's function could be found before the system's. */
    g_string_append_printf(runner->script, "%s\n%s", runner->script->len == 0 ? "SET search_path = '';\n" : "", sql);
    return true;
}

static bool run_until_done(const StepRunner *runner, const StepTransaction *transaction, const char *subject,
                           GError **error)
{
    if (runner->script != NULL) {
        g_autoptr(GString) sql = begin_sql(transaction);
        return append_rest(transaction, sql, error) && step_run_bare(runner, sql->str, error);
    }
    Database *database = runner->database;
    bool is_done = false;
    bool ok = try_once(transaction, database, &is_done, error);

    if (ok && !is_done) {
        log_info(runner->who, "waits for a lock on %s, which an open transaction holds", subject);
    }
    while (ok && !is_done) {
        ok = latch_sleep(database->latch, PAUSE_MS, error) && try_once(transaction, database, &is_done, error);
    }
    return ok;
}

bool steps_run_for_tables(const StepRunner *runner, const TableSteps *steps, GError **error)
{
    bool ok = true;

    for (guint first = 0; ok && first < steps->tables->len; first += TABLES_PER_BATCH) {
        const StepTransaction batch = {steps, first, MIN(steps->tables->len - first, TABLES_PER_BATCH), ""};
        bool is_done = false;
        ok = runner->script != NULL || batch.count == 1 || try_once(&batch, runner->database, &is_done, error);
        for (guint i = first; ok && !is_done && i < first + batch.count; i++) {
            ok = run_until_done(runner, &(StepTransaction){steps, i, 1, ""}, steps->tables->pdata[i], error);
        }
    }
    return ok;
}

bool step_run(const StepRunner *runner, const char *sql, const char *subject, GError **error)
{
    return sql[0] == '\0' || run_until_done(runner, &(StepTransaction){.sql = sql}, subject, error);
}
