/* Parallel apply: deals lots out to several connections, which write at once and commit in the source's order. For the
 * runner's thread. While the crew is busy, the tables' descriptions must stay, and the ledger must be left alone. */
#pragma once

#include "target/apply/worker.h"

typedef struct WorkerPool WorkerPool;

/* How large a batch may be for each of that many workers, where one alone would have `batch_bytes`. */
size_t worker_pool_batch_bytes(size_t batch_bytes, size_t workers);

/* Starts nothing until there is a lot. It keeps the ledger's position up with what it has committed. */
WorkerPool *worker_pool_new(Target *target, const Dsn *dsn, Runner *runner, size_t workers, size_t batch_bytes);
/* Rolls back what is not committed. */
void worker_pool_free(WorkerPool *pool);

/* Whether that batch is worth a connection of its own. */
bool worker_pool_wants(const WorkerPool *pool, const Batch *batch);
/* Takes the applier's batch, which holds all that follows the last lot up to `through`. Waits for a free hand. */
MUST_CHECK bool worker_pool_take(WorkerPool *pool, Applier *applier, const Position *through,
                                 const Heartbeat *heartbeat, GError **error);
/* Takes note of what has been committed, and fails if a hand has. */
MUST_CHECK bool worker_pool_look(WorkerPool *pool, GError **error);
/* The same, until all is committed. */
MUST_CHECK bool worker_pool_join(WorkerPool *pool, GError **error);
/* As of the last look. It stays so after a failure. */
bool worker_pool_is_busy(const WorkerPool *pool);
