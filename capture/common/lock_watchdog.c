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
    atomic_bool should_stop;
    atomic_int waiter;
    GError *failure; /* why it cannot watch */
    atomic_bool has_failed;
};

/* A lock that the reader is itself waiting for does not count. It delays nobody longer than that lock's holder does. */
static bool check_waiters(LockWatchdog *watchdog, GError **error)
{
    static const char waiters_sql[] =
        "WITH l AS MATERIALIZED (SELECT * FROM pg_locks WHERE locktype = 'relation') SELECT pid FROM l WHERE NOT "
        "granted "
        "AND CASE WHEN waitstart < clock_timestamp() - interval '400 ms' AND relation IN (SELECT relation FROM l WHERE "
        "granted AND pid = $1) THEN $1 = ANY (pg_blocking_pids(pid)) END";
    g_autoptr(PGresult) waiters = database_query(watchdog->watcher, waiters_sql, PARAMETERS(watchdog->pid), error);
    const bool ends_session = watchdog->action == LOCK_WATCHDOG_END_SESSION;

    if (PQntuples(waiters) == 0) {
        return waiters != NULL;
    }
    watchdog->waiter = ends_session ? (int)result_integer(waiters, 0, 0) : 0;
    return database_execute(watchdog->watcher,
                            ends_session ? "SELECT pg_terminate_backend($1)" : "SELECT pg_cancel_backend($1)",
                            PARAMETERS(watchdog->pid), error);
}

static bool watch(void *context, Latch *latch, GError **error)
{
    LockWatchdog *watchdog = context;
    /* The right to signal a backend belongs to the user who logged in, not to that user's default role. */
    bool ok = database_execute(watchdog->watcher, "SET ROLE NONE", NULL, &watchdog->failure);

    while (ok && watchdog->waiter == 0 && !watchdog->should_stop) {
        ok = latch_wait(latch, INTERVAL_MS, &watchdog->failure) && check_waiters(watchdog, &watchdog->failure);
    }
    if (ok || !latch_check(latch, error)) {
        return ok;
    }
    error_prefix(&watchdog->failure, "cannot watch for statements that wait for its tables: ");
    watchdog->has_failed = true;
    latch_cancel(watchdog->reader_latch);
    return error_copy(error, watchdog->failure);
}

LockWatchdog *lock_watchdog_start(const Database *reader, Latch *reader_latch, Database *watcher,
                                  LockWatchdogAction action)
{
    LockWatchdog *watchdog = g_new(LockWatchdog, 1);

    *watchdog = (LockWatchdog){watcher, g_strdup_printf("%d", reader->pid), action, reader_latch, .latch = latch_new()};
    watcher->latch = watchdog->latch;
    watchdog->thread = thread_start("lock watchdog", watch, watchdog, watchdog->latch, reader_latch);
    return watchdog;
}

void lock_watchdog_free(LockWatchdog *watchdog)
{
    thread_free(watchdog->thread);
    watchdog->watcher->latch = watchdog->reader_latch;
    latch_free(watchdog->latch);
    g_clear_error(&watchdog->failure);
    g_free(watchdog->pid);
    g_free(watchdog);
}

bool lock_watchdog_stop(LockWatchdog *watchdog, GError **error)
{
    bool ok = true;

    watchdog->should_stop = true;
    latch_wake(watchdog->latch);
    while (ok && !thread_has_ended(watchdog->thread)) {
        ok = latch_wait(watchdog->reader_latch, INTERVAL_MS, error);
    }
    return ok && thread_check(watchdog->thread, error);
}

int lock_watchdog_waiter(const LockWatchdog *watchdog)
{
    return watchdog->waiter;
}

void lock_watchdog_explain(const LockWatchdog *watchdog, GError **failure)
{
    if (watchdog->has_failed) {
        g_clear_error(failure);
        error_copy(failure, watchdog->failure);
    } else if (watchdog->waiter != 0) {
        g_clear_error(failure);
        error_set(failure, ERROR_RETRY, "it makes way for a statement that waits for a lock on one of its tables");
    }
}
