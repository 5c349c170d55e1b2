#include "capture/lookout.h"

#include "base/worker.h"

#include <stdatomic.h>

enum {
    INTERVAL_MS = 100
};

struct Lookout {
    Database *watcher;
    char *pid; /* the reader's */
    LookoutAction action;
    Latch *reader_latch;
    Latch *latch;
    Worker *worker;
    GError *reason;
    atomic_bool has_reason;
};

/* Cancels the reader's statements for as long as that is the action. Returns true once its session has to end. */
static bool await_waiter(const Lookout *lookout, GError **error)
{
    static const char waiters_sql[] =
        "SELECT FROM pg_locks WHERE NOT granted AND locktype = 'relation' AND CASE WHEN "
        "waitstart < clock_timestamp() - interval '400 ms' THEN $1::int = ANY (pg_blocking_pids(pid)) END";

    while (latch_sleep(lookout->latch, INTERVAL_MS, error)) {
        g_autoptr(PGresult) waiters = database_query(lookout->watcher, waiters_sql, PARAMETERS(lookout->pid), error);
        if (waiters == NULL || (PQntuples(waiters) > 0 && lookout->action == LOOKOUT_END_SESSION)) {
            return waiters != NULL;
        }
        if (PQntuples(waiters) > 0 &&
            !database_execute(lookout->watcher, "SELECT pg_cancel_backend($1)", PARAMETERS(lookout->pid), error)) {
            return false;
        }
    }
    return false;
}

static bool watch(void *context, Latch *latch, GError **error)
{
    Lookout *lookout = context;
    /* The right to signal a backend is that of the user who logged in, not of a role that it takes by default. */
    const bool is_in_the_way = database_execute(lookout->watcher, "SET ROLE NONE", NULL, &lookout->reason) &&
                               await_waiter(lookout, &lookout->reason);

    if (!latch_check(latch, error)) {
        return false;
    }
    if (is_in_the_way) {
        error_set(&lookout->reason, ERROR_RETRY, "it makes way for a statement that waits for one of its tables");
    } else {
        error_prefix(&lookout->reason, "cannot watch for statements that wait for its tables: ");
    }
    lookout->has_reason = true;
    latch_cancel(lookout->reader_latch);
    return is_in_the_way &&
           database_execute(lookout->watcher, "SELECT pg_terminate_backend($1)", PARAMETERS(lookout->pid), error);
}

Lookout *lookout_start(const Database *reader, Latch *reader_latch, Database *watcher, LookoutAction action)
{
    Lookout *lookout = g_new(Lookout, 1);

    *lookout = (Lookout){watcher, g_strdup_printf("%d", PQbackendPID(reader->connection)), action, reader_latch,
                         .latch = latch_new()};
    watcher->latch = lookout->latch;
    lookout->worker = worker_start("lookout", watch, lookout, lookout->latch, NULL);
    return lookout;
}

void lookout_free(Lookout *lookout)
{
    worker_free(lookout->worker);
    database_close(lookout->watcher);
    latch_free(lookout->latch);
    g_clear_error(&lookout->reason);
    g_free(lookout->pid);
    g_free(lookout);
}

void lookout_explain(const Lookout *lookout, GError **failure)
{
    if (lookout->has_reason) {
        g_clear_error(failure);
        error_copy(failure, lookout->reason);
    }
}
