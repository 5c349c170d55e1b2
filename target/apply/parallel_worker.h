/* One worker of parallel apply: a thread with its own connection, which writes one batch of whole transactions at a
 * time. It writes independent rows at once. It holds back rows that an earlier batch also changes until that batch has
 * committed. Then it commits too, so batches commit in the source's order. */
#pragma once

#include "base/thread.h"
#include "net/agent_runner.h"
#include "target/target.h"

typedef struct {
    uint64_t number; /* from 1 */
    Position after;
    Position through;
    Heartbeat heartbeat;
    /* The worker sets these. */
    size_t effort; /* from batch_effort() */
    int64_t writing_us;
    int64_t committing_us;
} WorkerJob;

/* What the workers of one source share. */
typedef struct {
    TargetOptions *options;
    Runner *runner; /* each commit and each failure wakes its latch */
    size_t batch_bytes;
    size_t count;
    Latch **latches;                 /* job n is for the worker that has latches[n % count] */
    atomic_uint_least64_t begun;     /* all jobs up to this one have begun a transaction */
    atomic_uint_least64_t committed; /* all jobs up to this one have committed */
} WorkerShared;

typedef struct {
    WorkerShared *shared;
    Latch *latch;
    Thread *thread;
    Target *target; /* NULL while it is not connected */
    Batch *batch;
    WorkerJob job;               /* the last one; what the worker sets in it is valid once it has committed */
    atomic_uint_least64_t given; /* the job's number, once `job` and `batch` are set */
} ApplyWorker;

ApplyWorker *apply_worker_start(WorkerShared *shared, Latch *latch);
/* Rolls back what it has not committed. */
void apply_worker_free(ApplyWorker *worker);

/* Its last job must have committed. Takes `*batch`, and puts an empty one in its place. */
void apply_worker_give(ApplyWorker *worker, const WorkerJob *job, Batch **batch);

/* Once the operator's pause is confirmed, no commit may still be on its way. */
static inline CloseMode close_mode_for(Runner *runner)
{
    return runner_is_paused(runner) ? CLOSE_AND_WAIT : CLOSE_AT_ONCE;
}
