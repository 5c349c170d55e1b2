#include "target/apply/parallel_worker.h"

#include "base/clock.h"
#include "target/apply/applier.h"

enum {
    DEADLOCK_CHECK_MS = 100,
    DISCONNECT_AFTER_MS = 60000,
};

/* `stage` is `begun` or `committed`. The worker with the next job may be waiting for it. */
static void announce(ApplyWorker *worker, atomic_uint_least64_t *stage)
{
    const uint64_t number = worker->job.number;

    *stage = number;
    latch_wake(worker->shared->latches[(number + 1) % worker->shared->count]);
}

static void disconnect(ApplyWorker *worker)
{
    Target *target = g_steal_pointer(&worker->target);

    if (target != NULL) {
        target->driver->close(target, close_mode_for(worker->shared->runner));
    }
}

static bool wait_for_job(ApplyWorker *worker, GError **error)
{
    const int64_t deadline_ms = clock_ms() + DISCONNECT_AFTER_MS;

    while (worker->given <= worker->shared->committed) {
        if (clock_until(deadline_ms) == 0) {
            disconnect(worker);
        }
        if (!latch_wait(worker->latch, worker->target != NULL ? clock_until(deadline_ms) : WAIT_FOREVER, error)) {
            return false;
        }
    }
    return true;
}

/* Jobs begin in order. Otherwise a pooler could give its last connection to a job that must wait for an earlier one. */
static bool begin(ApplyWorker *worker, GError **error)
{
    TargetOptions *options = worker->shared->options;

    while (worker->shared->begun + 1 < worker->job.number) {
        if (!latch_wait(worker->latch, WAIT_FOREVER, error)) {
            return false;
        }
    }
    if (worker->target == NULL) {
        worker->target = options->driver->open(options, worker->latch, error);
    }
    return worker->target != NULL && options->driver->begin(worker->target, error);
}

/* The server does not know that this transaction waits for another, so it would not see a deadlock between them. The
 * worker therefore gives up if it blocks anyone. */
static bool wait_for_previous_commit(ApplyWorker *worker, GError **error)
{
    int64_t check_ms = clock_ms() + DEADLOCK_CHECK_MS;

    while (worker->shared->committed + 1 < worker->job.number) {
        if (clock_until(check_ms) == 0) {
            if (!worker->target->driver->check_idle(worker->target, error)) {
                return false;
            }
            check_ms = clock_ms() + DEADLOCK_CHECK_MS;
        } else if (!latch_wait(worker->latch, clock_until(check_ms), error)) {
            return false;
        }
    }
    return true;
}

static bool write_part(ApplyWorker *worker, BatchPart part, GError **error)
{
    Target *target = worker->target;
    const int64_t start_us = g_get_monotonic_time();
    const bool ok =
        target->driver->apply(target, worker->batch, part, &BATCH_LABEL, error) && target->driver->wait(target, error);

    worker->job.writing_us += g_get_monotonic_time() - start_us;
    return ok;
}

static bool commit(ApplyWorker *worker, GError **error)
{
    Target *target = worker->target;
    WorkerJob *job = &worker->job;
    const int64_t start_us = g_get_monotonic_time();

    target->position = job->after;
    if (!target->driver->commit(target, &job->through, &job->heartbeat, error)) {
        return false;
    }
    job->committing_us = g_get_monotonic_time() - start_us;
    job->effort = batch_effort(worker->batch);
    batch_clear(worker->batch);
    return true;
}

static bool run(void *context, Latch *latch G_GNUC_UNUSED, GError **error)
{
    ApplyWorker *worker = context;

    while (wait_for_job(worker, error) && begin(worker, error)) {
        announce(worker, &worker->shared->begun);
        if (!write_part(worker, BATCH_READY, error) || !wait_for_previous_commit(worker, error) ||
            !write_part(worker, BATCH_DEFERRED, error) || !commit(worker, error)) {
            break;
        }
        announce(worker, &worker->shared->committed);
        latch_wake(runner_latch(worker->shared->runner));
    }
    /* Earlier jobs may be waiting for this one's locks. */
    disconnect(worker);
    return false;
}

ApplyWorker *apply_worker_start(WorkerShared *shared, Latch *latch)
{
    ApplyWorker *worker = g_new0(ApplyWorker, 1);

    worker->shared = shared;
    worker->latch = latch;
    worker->batch = batch_new(shared->batch_bytes);
    worker->thread = thread_start("worker", run, worker, latch, runner_latch(shared->runner));
    return worker;
}

void apply_worker_free(ApplyWorker *worker)
{
    thread_free(worker->thread);
    batch_free(worker->batch);
    g_free(worker);
}

void apply_worker_give(ApplyWorker *worker, const WorkerJob *job, Batch **batch)
{
    Batch *empty = worker->batch;

    worker->batch = *batch;
    *batch = empty;
    worker->job = *job;
    worker->given = job->number;
    latch_wake(worker->latch);
}
