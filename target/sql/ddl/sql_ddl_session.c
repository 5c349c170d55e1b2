#include "target/sql/ddl/sql_ddl_session.h"

#include "base/log.h"
#include "base/sqlstate.h"
#include "target/ddl_errors.h"
#include "target/sql/state/sql_position.h"

struct SqlDdlLock {
    SqlTarget *target;
    bool has_named_lock;
    bool has_short_wait;
    SqlConnection *holder; /* where the dialect has no named lock */
};

static bool take_named_lock(SqlDdlLock *lock, GError **error)
{
    SqlTarget *target = lock->target;
    int64_t is_taken = 0;

    if (!sql_query_integer(target->connection,
                           SQL_STATEMENT(target->dialect->ddl->take_lock, sql_text(target->base.source)), &is_taken,
                           error)) {
        return false;
    }
    lock->has_named_lock = is_taken == 1;
    return lock->has_named_lock ||
           error_set(error, ERROR_RETRY, "another connection is still changing the target's tables for source %s",
                     target->base.source);
}

/* DDL releases the row locks of its own connection. So a second one inserts a row that it never commits. */
static bool take_row_lock(SqlDdlLock *lock, GError **error)
{
    const SqlTarget *target = lock->target;

    lock->holder = sql_connect(target->base.options->dsn, SQL_OPEN_TO_WRITE, target->connection->latch, error);
    return lock->holder != NULL && sql_begin(lock->holder, error) &&
           sql_execute(lock->holder,
                       SQL_STATEMENT("INSERT INTO trailhub_ddl (source, step_number, step) VALUES (?, 0, ?)",
                                     sql_text(target->base.source), sql_bytes("lock", strlen("lock"))),
                       NULL, error);
}

bool sql_ddl_commit(SqlTarget *target, GError **error)
{
    const Position position = target->base.position;

    return sql_position_commit(target, &position, NULL, error);
}

SqlDdlLock *sql_ddl_lock(SqlTarget *target, GError **error)
{
    const DdlDialect *ddl = target->dialect->ddl;
    g_autoptr(SqlDdlLock) lock = g_new0(SqlDdlLock, 1);

    lock->target = target;
    if (!ddl->commits_by_itself) {
        return g_steal_pointer(&lock);
    }
    if (!(ddl->take_lock != NULL ? take_named_lock : take_row_lock)(lock, error) || !sql_ddl_commit(target, error)) {
        return NULL;
    }
    lock->has_short_wait = sql_execute_once(target->connection, ddl->shorten_lock_wait, error);
    return lock->has_short_wait ? g_steal_pointer(&lock) : NULL;
}

void sql_ddl_unlock(SqlDdlLock *lock)
{
    SqlConnection *connection = lock->target->connection;
    const DdlDialect *ddl = connection->dialect->ddl;
    int64_t is_released = 0;
    /* These fail only on a connection that is about to be closed, which has the same effect. */
    const bool is_restored = !lock->has_short_wait || ddl->restore_lock_wait == NULL ||
                             sql_execute_once(connection, ddl->restore_lock_wait, NULL);

    if (is_restored && lock->has_named_lock) {
        lock->has_named_lock = !sql_query_integer(
            connection, SQL_STATEMENT(ddl->release_lock, sql_text(lock->target->base.source)), &is_released, NULL);
    }
    g_clear_pointer(&lock->holder, sql_disconnect);
    g_free(lock);
}

static bool check_allowed(const SqlTarget *target, const char *subject, const GPtrArray *statements, GError **error)
{
    if (statements->len == 0 || !target->base.options->halts_on_ddl) {
        return true;
    }
    ddl_error_stopped(error, subject);
    for (guint i = 0; i < statements->len; i++) {
        error_hint(error, "%s;", (const char *)statements->pdata[i]);
    }
    return false;
}

/* If the target refuses the statement, this sets `*refusal` and succeeds. */
static bool try_statement(SqlTarget *target, const char *subject, const char *sql, GError **refusal, GError **error)
{
    if (!target->dialect->ddl->commits_by_itself && !sql_target_begin_writing(target, error)) {
        return false;
    }
    if (sql_execute_once(target->connection, sql, refusal) ||
        ((error_is(*refusal, ERROR_PROBLEM) || error_is(*refusal, ERROR_CONFLICT)) &&
         !target->connection->is_aborted)) {
        return true;
    }
    error_pass(error, refusal);
    return ddl_error_interrupted(error, subject);
}

static bool found_name_taken(const SqlTarget *target)
{
    return sql_failed_with(target->connection, DUPLICATE_COLUMN) ||
           sql_failed_with(target->connection, DUPLICATE_TABLE);
}

static bool hint_fix(const SqlTarget *target, const char *table, const char *sql, GError **error)
{
    if (found_name_taken(target)) {
        return error_hint(error, NAME_TAKEN_HINT);
    }
    if (sql_failed_with(target->connection, INSUFFICIENT_PRIVILEGE)) {
        return error_hint(error, "give the spoke's user the privilege for this statement, or set `ddl: stop`: %s", sql);
    }
    error_hint(error, "remove the cause on the target, and the spoke goes on; its statement was: %s", sql);
    return table != NULL && error_hint(error, "or " COPY_AGAIN_HINT, table);
}

bool sql_ddl_run(SqlTarget *target, const char *subject, const char *table, const GPtrArray *statements, GError **error)
{
    bool ok = check_allowed(target, subject, statements, error);

    for (guint i = 0; ok && i < statements->len; i++) {
        g_autoptr(GError) refusal = NULL;

        ok = try_statement(target, subject, statements->pdata[i], &refusal, error);
        if (refusal != NULL) {
            ddl_error_refused(error, subject, refusal);
            return hint_fix(target, table, statements->pdata[i], error);
        }
    }
    return ok;
}

bool sql_ddl_try(SqlTarget *target, const char *subject, const GPtrArray *statements, GError **error)
{
    bool ok = check_allowed(target, subject, statements, error);

    for (guint i = 0; ok && i < statements->len; i++) {
        g_autoptr(GError) refusal = NULL;

        ok = try_statement(target, subject, statements->pdata[i], &refusal, error);
        if (refusal != NULL) {
            log_info(target->base.who, "does without %s: %s", (const char *)statements->pdata[i],
                     error_public(refusal));
        }
    }
    return ok;
}

static bool run_locked(SqlTarget *target, const char *subject, const char *table, const GPtrArray *statements,
                       GError **error)
{
    g_autoptr(SqlDdlLock) lock = sql_ddl_lock(target, error);

    if (lock == NULL || sql_ddl_run(target, subject, table, statements, error)) {
        return lock != NULL;
    }
    /* The server has finished the same statement for an agent that was killed, since we looked at the catalog. */
    if (found_name_taken(target) || sql_failed_with(target->connection, UNDEFINED_OBJECT)) {
        (*error)->code = ERROR_RETRY;
    }
    return false;
}

bool sql_ddl_run_early(SqlTarget *target, const char *subject, const char *table, const GPtrArray *statements,
                       WrittenRows written, GError **error)
{
    if (statements->len == 0 || !target->dialect->ddl->commits_by_itself) {
        return sql_ddl_run(target, subject, table, statements, error);
    }
    if (!check_allowed(target, subject, statements, error) ||
        (written == WRITTEN_ROWS_COMMIT && !target_commit_in_place(&target->base, error))) {
        return false;
    }
    const bool loses_rows = target->connection->in_transaction;
    if ((loses_rows && !sql_rollback(target->connection, error)) ||
        !run_locked(target, subject, table, statements, error)) {
        return false;
    }
    /* Failing at once would replay a transaction once for each of its schema changes. */
    target->needs_replay |= loses_rows;
    return true;
}
