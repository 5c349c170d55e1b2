#include "target/apply/worker_pool.h"

#include "base/clock.h"
#include "target/apply/row_overlap.h"

enum {
    SMALLEST_BATCH_BYTES = 4 << 20,
    FIRST_EFFORT = 100,
    MOST_GROWTH = 4,
    /* A lot should take this long to write, and so many times its commit, which no other can overlap. */
    LOT_US = 250000,
    LOT_COMMITS = 10,
    /* For the first lot in line to get a connection. A pooler may have none to spare. */
    PATIENCE_MS = 5000,
};

struct WorkerPool {
    Target *target;
    WorkerOrder order;
    ApplyWorker **hands; /* each NULL until its first lot */
    RowOverlap *overlap;
    uint64_t given;
    uint64_t seen;    /* the last lot that is known to be committed */
    int64_t moved_ms; /* since when the next has been first in line */
    Position through; /* of the last that was given */
    size_t effort;    /* that a lot should have */
};

size_t worker_pool_batch_bytes(size_t batch_bytes, size_t workers)
{
    return MIN(batch_bytes, MAX(batch_bytes / workers, SMALLEST_BATCH_BYTES));
}

WorkerPool *worker_pool_new(Target *target, const Dsn *dsn, Runner *runner, size_t workers, size_t batch_bytes)
{
    WorkerPool *pool = g_new(WorkerPool, 1);

    *pool = (WorkerPool){
        .target = target,
        .order = {dsn, target->spoke, target->source, runner, batch_bytes, workers, g_new(Latch *, workers), 0, 0},
        .hands = g_new0(ApplyWorker *, workers),
        .overlap = row_overlap_new(),
        .effort = FIRST_EFFORT};
    for (size_t i = 0; i < workers; i++) {
        pool->order.latches[i] = latch_new();
    }
    return pool;
}

void worker_pool_free(WorkerPool *pool)
{
    for (size_t i = 0; i < pool->order.count; i++) {
        latch_cancel(pool->order.latches[i]);
    }
    for (size_t i = 0; i < pool->order.count; i++) {
        g_clear_pointer(&pool->hands[i], apply_worker_free);
    }
    for (size_t i = 0; i < pool->order.count; i++) {
        latch_free(pool->order.latches[i]);
    }
    row_overlap_free(pool->overlap);
    g_free(pool->order.latches);
    g_free(pool->hands);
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

/* A lot that is much smaller than was asked for says little of larger ones. */
static void adapt(WorkerPool *pool, const WorkerBatch *lot)
{
    const double scale = (double)MAX(LOT_US, LOT_COMMITS * lot->committing_us) / (double)MAX(lot->writing_us, 1);
    const size_t fitting = (size_t)((double)lot->effort * MIN(scale, MOST_GROWTH)) + 1;

    if (lot->effort > 0) {
        pool->effort = scale >= 1 ? MAX(pool->effort, fitting) : fitting;
    }
}

bool worker_pool_look(WorkerPool *pool, GError **error)
{
    while (pool->seen < pool->order.committed) {
        const WorkerBatch *lot = apply_worker_lot(pool->hands[++pool->seen % pool->order.count]);

        pool->target->position = lot->through;
        pool->moved_ms = clock_ms();
        adapt(pool, lot);
    }
    for (uint64_t number = pool->seen + 1; number <= pool->given; number++) {
        if (!apply_worker_check(pool->hands[number % pool->order.count], error)) {
            return false;
        }
    }
    return !worker_pool_is_busy(pool) || pool->order.begun > pool->seen || clock_ms() < pool->moved_ms + PATIENCE_MS ||
           error_set(error, ERROR_RETRY, "the target has given a worker no connection for %d s", PATIENCE_MS / 1000);
}

static bool await_lot(WorkerPool *pool, uint64_t number, GError **error)
{
    bool sound = worker_pool_look(pool, error);

    while (sound && pool->seen < number) {
        sound = latch_wait(runner_latch(pool->order.runner), PATIENCE_MS / 10, error) && worker_pool_look(pool, error);
    }
    return sound;
}

bool worker_pool_join(WorkerPool *pool, GError **error)
{
    return await_lot(pool, pool->given, error);
}

bool worker_pool_take(WorkerPool *pool, Applier *applier, const Position *through, const Heartbeat *heartbeat,
                      GError **error)
{
    const uint64_t number = pool->given + 1;
    const size_t place = number % pool->order.count;

    if (!await_lot(pool, number - MIN(number, pool->order.count), error)) {
        return false;
    }
    if (!worker_pool_is_busy(pool)) {
        pool->through = pool->target->position;
        pool->moved_ms = clock_ms();
    }
    if (pool->hands[place] == NULL) {
        pool->hands[place] = apply_worker_start(&pool->order, pool->order.latches[place]);
    }
    row_overlap_defer(pool->overlap, applier_batch(applier), number, pool->seen);
    apply_worker_give(
        pool->hands[place],
        &(WorkerBatch){.number = number, .after = pool->through, .through = *through, .heartbeat = *heartbeat},
        applier);
    pool->given = number;
    pool->through = *through;
    return true;
}
