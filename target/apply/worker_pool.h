/* Parallel apply: gives batches to several workers in turn, and chooses how large they should be. For one thread. While
 * the pool is busy, that thread must keep the tables' descriptions, and must not use its own connection. */
#pragma once

#include "target/apply/parallel_worker.h"

typedef struct WorkerPool WorkerPool;

/* The size of each worker's batch, where a single connection would have `batch_bytes`. */
size_t worker_pool_batch_bytes(size_t batch_bytes, size_t workers);

/* Starts no worker until there is a batch. The pool moves `target->position` as the workers commit. */
WorkerPool *worker_pool_new(Target *target, Runner *runner, size_t workers, size_t batch_bytes);
/* Rolls back what is not committed. */
void worker_pool_free(WorkerPool *pool);

/* Whether the batch is large enough for a worker. */
bool worker_pool_wants(const WorkerPool *pool, const Batch *batch);
/* Waits for a free worker, gives it `*batch`, and puts an empty batch in its place. The batch must hold all changes
 * since the last one, up to `through`. */
MUST_CHECK bool worker_pool_give(WorkerPool *pool, Batch **batch, const Position *through, const Heartbeat *heartbeat,
                                 GError **error);
/* Notes what has been committed, and fails if a worker has. */
MUST_CHECK bool worker_pool_poll(WorkerPool *pool, GError **error);
/* Polls until everything is committed. */
MUST_CHECK bool worker_pool_wait(WorkerPool *pool, GError **error);
/* As of the last poll. After a failure it stays true. */
bool worker_pool_is_busy(const WorkerPool *pool);
