#include "capture/common/lock_watchdog.h"

#include "base/thread.h"

#include <stdatomic.h>

enum {
    INTERVAL_MS = 100
};

struct LockWatchdog {
    Database *watcher;
    char *pid; /* the reader's */
    LockWatchdogAction action;
    Latch *reader_latch;
    Latch *latch;
    Thread *thread;
    GError *reason;
    atomic_bool has_reason;
};

/* Returns true once the reader's session must end. If the action is to cancel statements, does that and goes on
 * watching. */
static bool await_waiter(const LockWatchdog *watchdog, GError **error)
{
    static const char waiters_sql[] =
        "SELECT FROM pg_locks WHERE NOT granted AND locktype = 'relation' AND CASE WHEN "
        "waitstart < clock_timestamp() - interval '400 ms' THEN $1::int = ANY (pg_blocking_pids(pid)) END";

    while (latch_sleep(watchdog->latch, INTERVAL_MS, error)) {
        g_autoptr(PGresult) waiters = database_query(watchdog->watcher, waiters_sql, PARAMETERS(watchdog->pid), error);
        if (waiters == NULL || (PQntuples(waiters) > 0 && watchdog->action == LOCK_WATCHDOG_END_SESSION)) {
            return waiters != NULL;
        }
        if (PQntuples(waiters) > 0 &&
            !database_execute(watchdog->watcher, "SELECT pg_cancel_backend($1)", PARAMETERS(watchdog->pid), error)) {
            return false;
        }
    }
    return false;
}

static bool watch(void *context, Latch *latch, GError **error)
{
    LockWatchdog *watchdog = context;
    /* The right to signal a backend belongs to the user who logged in, not to that user's default role. */
    const bool is_blocking = database_execute(watchdog->watcher, "SET ROLE NONE", NULL, &watchdog->reason) &&
                             await_waiter(watchdog, &watchdog->reason);

    if (!latch_check(latch, error)) {
        return false;
    }
    if (is_blocking) {
        error_set(&watchdog->reason, ERROR_RETRY,
                  "it makes way for a statement that waits for a lock on one of its tables");
    } else {
        error_prefix(&watchdog->reason, "cannot watch for statements that wait for its tables: ");
    }
    watchdog->has_reason = true;
    latch_cancel(watchdog->reader_latch);
    return is_blocking &&
           database_execute(watchdog->watcher, "SELECT pg_terminate_backend($1)", PARAMETERS(watchdog->pid), error);
}

LockWatchdog *lock_watchdog_start(const Database *reader, Latch *reader_latch, Database *watcher,
                                  LockWatchdogAction action)
{
    LockWatchdog *watchdog = g_new(LockWatchdog, 1);

    *watchdog = (LockWatchdog){watcher, g_strdup_printf("%d", reader->pid), action, reader_latch, .latch = latch_new()};
    watcher->latch = watchdog->latch;
    watchdog->thread = thread_start("lock watchdog", watch, watchdog, watchdog->latch, NULL);
    return watchdog;
}

void lock_watchdog_free(LockWatchdog *watchdog)
{
    thread_free(watchdog->thread);
    database_close(watchdog->watcher);
    latch_free(watchdog->latch);
    g_clear_error(&watchdog->reason);
    g_free(watchdog->pid);
    g_free(watchdog);
}

void lock_watchdog_explain(const LockWatchdog *watchdog, GError **failure)
{
    if (watchdog->has_reason) {
        g_clear_error(failure);
        error_copy(failure, watchdog->reason);
    }
}
