/* One of a crew's threads, with a connection of its own. It is given one *lot* at a time: a batch of whole
 * transactions. It writes what is not deferred at once, and the rest when the lot before is committed; then it commits.
 */
#pragma once

#include "net/agent_runner.h"
#include "target/apply/applier.h"

typedef struct ApplyWorker ApplyWorker;

typedef struct {
    uint64_t number; /* from 1 */
    Position after;
    Position through;
    Heartbeat heartbeat;

    /* Set by the hand. */
    size_t effort; /* as batch_effort() has it */
    int64_t writing_us;
    int64_t committing_us;
} WorkerBatch;

/* What the hands of one crew share. All borrowed. */
typedef struct {
    const Dsn *dsn;
    const char *spoke;
    const char *source;
    Runner *runner; /* whose latch is woken by each commit and each failure */
    size_t batch_bytes;
    size_t count;
    Latch **latches;                 /* lot n is for the hand that has latches[n % count] */
    atomic_uint_least64_t begun;     /* the last lot that has a transaction; all before it have had one */
    atomic_uint_least64_t committed; /* likewise */
} WorkerOrder;

ApplyWorker *apply_worker_start(WorkerOrder *order, Latch *latch);
/* Rolls back what it has not committed. */
void apply_worker_free(ApplyWorker *hand);

/* Once its last lot is committed. Takes the applier's batch, and leaves it an empty one. */
void apply_worker_give(ApplyWorker *hand, const WorkerBatch *lot, Applier *applier);
/* The last that it was given; what the hand sets is there once that is committed. */
const WorkerBatch *apply_worker_lot(const ApplyWorker *hand);
MUST_CHECK bool apply_worker_check(const ApplyWorker *hand, GError **error);
