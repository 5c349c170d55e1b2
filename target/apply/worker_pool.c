#include "target/apply/worker_pool.h"

#include "base/clock.h"
#include "target/apply/row_overlap.h"

enum {
    SMALLEST_BATCH_BYTES = 4 << 20,
    FIRST_EFFORT = 100,
    MAX_GROWTH = 4,
    /* Commits cannot overlap. So writing a batch should take this long, and at least so many times its commit. */
    WRITING_US = 250000,
    WRITING_PER_COMMIT = 10,
    /* For the oldest job to get a connection. A pooler may have none to spare. */
    CONNECT_TIMEOUT_MS = 5000,
};

struct WorkerPool {
    Target *target;
    WorkerShared shared;
    ApplyWorker **workers; /* each is NULL until its first job */
    RowOverlap *overlap;
    uint64_t given;
    uint64_t seen;       /* the last job that is known to be committed */
    int64_t progress_ms; /* since when the next job has been the oldest */
    Position through;    /* of the last job that was given */
    size_t effort;       /* that a batch should have */
};

size_t worker_pool_batch_bytes(size_t batch_bytes, size_t workers)
{
    return MIN(batch_bytes, MAX(batch_bytes / workers, SMALLEST_BATCH_BYTES));
}

WorkerPool *worker_pool_new(Target *target, Runner *runner, size_t workers, size_t batch_bytes)
{
    WorkerPool *pool = g_new(WorkerPool, 1);

    *pool = (WorkerPool){.target = target,
                         .shared = {target->options, runner, batch_bytes, workers, g_new(Latch *, workers), 0, 0},
                         .workers = g_new0(ApplyWorker *, workers),
                         .overlap = row_overlap_new(),
                         .effort = FIRST_EFFORT};
    for (size_t i = 0; i < workers; i++) {
        pool->shared.latches[i] = latch_new();
    }
    return pool;
}

/* In three passes, because a worker wakes the next one's latch until it has ended. */
void worker_pool_free(WorkerPool *pool)
{
    for (size_t i = 0; i < pool->shared.count; i++) {
        latch_cancel(pool->shared.latches[i]);
    }
    for (size_t i = 0; i < pool->shared.count; i++) {
        g_clear_pointer(&pool->workers[i], apply_worker_free);
    }
    for (size_t i = 0; i < pool->shared.count; i++) {
        latch_free(pool->shared.latches[i]);
    }
    row_overlap_free(pool->overlap);
    g_free(pool->shared.latches);
    g_free(pool->workers);
    g_free(pool);
}

bool worker_pool_wants(const WorkerPool *pool, const Batch *batch)
{
    return batch_has_grown_to(batch, pool->effort);
}

bool worker_pool_is_busy(const WorkerPool *pool)
{
    return pool->seen < pool->given;
}

/* A quick batch never lowers the effort, because it may just have been much smaller than was asked for. */
static void adapt_effort(WorkerPool *pool, const WorkerJob *job)
{
    const double scale =
        (double)MAX(WRITING_US, WRITING_PER_COMMIT * job->committing_us) / (double)MAX(job->writing_us, 1);
    const size_t effort = (size_t)((double)job->effort * MIN(scale, MAX_GROWTH)) + 1;

    if (job->effort > 0) {
        pool->effort = scale >= 1 ? MAX(pool->effort, effort) : effort;
    }
}

bool worker_pool_poll(WorkerPool *pool, GError **error)
{
    while (pool->seen < pool->shared.committed) {
        const WorkerJob *job = apply_worker_job(pool->workers[++pool->seen % pool->shared.count]);

        pool->target->position = job->through;
        pool->progress_ms = clock_ms();
        adapt_effort(pool, job);
    }
    for (uint64_t number = pool->seen + 1; number <= pool->given; number++) {
        if (!apply_worker_check(pool->workers[number % pool->shared.count], error)) {
            return false;
        }
    }
    return !worker_pool_is_busy(pool) || pool->shared.begun > pool->seen ||
           clock_ms() < pool->progress_ms + CONNECT_TIMEOUT_MS ||
           error_set(error, ERROR_RETRY, "the target has given a worker no connection for %d s",
                     CONNECT_TIMEOUT_MS / 1000);
}

static bool wait_for_job(WorkerPool *pool, uint64_t number, GError **error)
{
    bool ok = worker_pool_poll(pool, error);

    while (ok && pool->seen < number) {
        ok = latch_wait(runner_latch(pool->shared.runner), CONNECT_TIMEOUT_MS / 10, error) &&
             worker_pool_poll(pool, error);
    }
    return ok;
}

bool worker_pool_wait(WorkerPool *pool, GError **error)
{
    return wait_for_job(pool, pool->given, error);
}

bool worker_pool_give(WorkerPool *pool, Batch **batch, const Position *through, const Heartbeat *heartbeat,
                      GError **error)
{
    const uint64_t number = pool->given + 1;
    const size_t index = number % pool->shared.count;

    if (!wait_for_job(pool, number - MIN(number, pool->shared.count), error)) {
        return false;
    }
    if (!worker_pool_is_busy(pool)) {
        pool->through = pool->target->position;
        pool->progress_ms = clock_ms();
    }
    if (pool->workers[index] == NULL) {
        pool->workers[index] = apply_worker_start(&pool->shared, pool->shared.latches[index]);
    }
    row_overlap_defer(pool->overlap, *batch, number, pool->seen);
    apply_worker_give(
        pool->workers[index],
        &(WorkerJob){.number = number, .after = pool->through, .through = *through, .heartbeat = *heartbeat}, batch);
    pool->given = number;
    pool->through = *through;
    return true;
}
