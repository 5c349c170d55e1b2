#include "capture/lookout.h"

#include "base/worker.h"

enum {
    INTERVAL_MS = 100
};

struct Lookout {
    Database *watcher;
    int backend;
    Latch *reader_latch;
    Worker *worker;
};

bool lookout_ask(Database *watcher, int backend, bool *is_in_the_way, GError **error)
{
    g_autofree char *pid = g_strdup_printf("%d", backend);
    g_autoptr(PGresult) waiters = database_query(
        watcher,
        "SELECT FROM pg_locks WHERE NOT granted AND locktype = 'relation' AND CASE WHEN "
        "waitstart < clock_timestamp() - interval '400 ms' THEN $1::int = ANY (pg_blocking_pids(pid)) END",
        PARAMETERS(pid), error);

    *is_in_the_way = PQntuples(waiters) > 0;
    return waiters != NULL;
}

static bool watch(void *context, Latch *latch, GError **error)
{
    const Lookout *lookout = context;
    g_autofree char *pid = g_strdup_printf("%d", lookout->backend);
    bool is_in_the_way = false;

    while (latch_sleep(latch, INTERVAL_MS, error) &&
           lookout_ask(lookout->watcher, lookout->backend, &is_in_the_way, error) &&
           (!is_in_the_way ||
            database_execute(lookout->watcher, "SELECT pg_cancel_backend($1)", PARAMETERS(pid), error))) {
    }
    if (!latch_is_cancelled(latch)) {
        latch_cancel(lookout->reader_latch);
    }
    return false;
}

Lookout *lookout_start(const Database *reader, Database *watcher)
{
    Lookout *lookout = g_new(Lookout, 1);

    *lookout = (Lookout){watcher, PQbackendPID(reader->connection), reader->latch, NULL};
    lookout->worker = worker_start("lookout", watch, lookout, watcher->latch, NULL);
    return lookout;
}

void lookout_free(Lookout *lookout)
{
    worker_free(lookout->worker);
    g_free(lookout);
}
