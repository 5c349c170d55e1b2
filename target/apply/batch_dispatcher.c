#include "target/apply/batch_dispatcher.h"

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

struct BatchDispatcher {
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

size_t batch_dispatcher_batch_bytes(size_t batch_bytes, size_t workers)
{
    return MIN(batch_bytes, MAX(batch_bytes / workers, SMALLEST_BATCH_BYTES));
}

BatchDispatcher *batch_dispatcher_new(Target *target, Runner *runner, size_t workers, size_t batch_bytes)
{
    BatchDispatcher *dispatcher = g_new(BatchDispatcher, 1);

    *dispatcher =
        (BatchDispatcher){.target = target,
                          .shared = {target->options, runner, batch_bytes, workers, g_new(Latch *, workers), 0, 0},
                          .workers = g_new0(ApplyWorker *, workers),
                          .overlap = row_overlap_new(),
                          .effort = FIRST_EFFORT};
    for (size_t i = 0; i < workers; i++) {
        dispatcher->shared.latches[i] = latch_new();
    }
    return dispatcher;
}

/* In three passes, because a worker wakes the next one's latch until it has ended. */
void batch_dispatcher_free(BatchDispatcher *dispatcher)
{
    for (size_t i = 0; i < dispatcher->shared.count; i++) {
        latch_cancel(dispatcher->shared.latches[i]);
    }
    for (size_t i = 0; i < dispatcher->shared.count; i++) {
        g_clear_pointer(&dispatcher->workers[i], apply_worker_free);
    }
    for (size_t i = 0; i < dispatcher->shared.count; i++) {
        latch_free(dispatcher->shared.latches[i]);
    }
    g_free(dispatcher->overlap);
    g_free(dispatcher->shared.latches);
    g_free(dispatcher->workers);
    g_free(dispatcher);
}

bool batch_dispatcher_wants(const BatchDispatcher *dispatcher, const Batch *batch)
{
    return batch_has_grown_to(batch, dispatcher->effort);
}

bool batch_dispatcher_is_busy(const BatchDispatcher *dispatcher)
{
    return dispatcher->seen < dispatcher->given;
}

/* A quick batch never lowers the effort, because it may just have been much smaller than was asked for. */
static void adapt_effort(BatchDispatcher *dispatcher, const WorkerJob *job)
{
    const double scale =
        (double)MAX(WRITING_US, WRITING_PER_COMMIT * job->committing_us) / (double)MAX(job->writing_us, 1);
    const size_t effort = (size_t)((double)job->effort * MIN(scale, MAX_GROWTH)) + 1;

    if (job->effort > 0) {
        dispatcher->effort = scale >= 1 ? MAX(dispatcher->effort, effort) : effort;
    }
}

bool batch_dispatcher_poll(BatchDispatcher *dispatcher, GError **error)
{
    while (dispatcher->seen < dispatcher->shared.committed) {
        const WorkerJob *job = &dispatcher->workers[++dispatcher->seen % dispatcher->shared.count]->job;

        dispatcher->target->position = job->through;
        dispatcher->progress_ms = clock_ms();
        adapt_effort(dispatcher, job);
    }
    for (uint64_t number = dispatcher->seen + 1; number <= dispatcher->given; number++) {
        if (!thread_check(dispatcher->workers[number % dispatcher->shared.count]->thread, error)) {
            return false;
        }
    }
    return !batch_dispatcher_is_busy(dispatcher) || dispatcher->shared.begun > dispatcher->seen ||
           clock_ms() < dispatcher->progress_ms + CONNECT_TIMEOUT_MS ||
           error_set(error, ERROR_RETRY, "the target has given a worker no connection for %d s",
                     CONNECT_TIMEOUT_MS / 1000);
}

static bool wait_for_job(BatchDispatcher *dispatcher, uint64_t number, GError **error)
{
    bool ok = batch_dispatcher_poll(dispatcher, error);

    while (ok && dispatcher->seen < number) {
        ok = latch_wait(runner_latch(dispatcher->shared.runner), CONNECT_TIMEOUT_MS / 10, error) &&
             batch_dispatcher_poll(dispatcher, error);
    }
    return ok;
}

bool batch_dispatcher_wait(BatchDispatcher *dispatcher, GError **error)
{
    return wait_for_job(dispatcher, dispatcher->given, error);
}

bool batch_dispatcher_give(BatchDispatcher *dispatcher, Batch **batch, const Position *through,
                           const Heartbeat *heartbeat, GError **error)
{
    const uint64_t number = dispatcher->given + 1;
    const size_t index = number % dispatcher->shared.count;

    if (!wait_for_job(dispatcher, number - MIN(number, dispatcher->shared.count), error)) {
        return false;
    }
    if (!batch_dispatcher_is_busy(dispatcher)) {
        dispatcher->through = dispatcher->target->position;
        dispatcher->progress_ms = clock_ms();
    }
    if (dispatcher->workers[index] == NULL) {
        dispatcher->workers[index] = apply_worker_start(&dispatcher->shared, dispatcher->shared.latches[index]);
    }
    row_overlap_defer(dispatcher->overlap, *batch, number, dispatcher->seen);
    apply_worker_give(
        dispatcher->workers[index],
        &(WorkerJob){.number = number, .after = dispatcher->through, .through = *through, .heartbeat = *heartbeat},
        batch);
    dispatcher->given = number;
    dispatcher->through = *through;
    return true;
}
