/* Parallel apply: gives batches to several workers in turn, and chooses how large they should be. For one thread. While
 * the workers are busy, that thread must keep the tables' descriptions, and must not use its own connection. */
#pragma once

#include "target/apply/parallel_worker.h"

typedef struct BatchDispatcher BatchDispatcher;

/* The size of each worker's batch, where a single connection would have `batch_bytes`. */
size_t batch_dispatcher_batch_bytes(size_t batch_bytes, size_t workers);

/* Starts no worker until there is a batch. It moves `target->position` as the workers commit. */
BatchDispatcher *batch_dispatcher_new(Target *target, Runner *runner, size_t workers, size_t batch_bytes);
/* Rolls back what is not committed. */
void batch_dispatcher_free(BatchDispatcher *dispatcher);

/* Whether the batch is large enough for a worker. */
bool batch_dispatcher_wants(const BatchDispatcher *dispatcher, const Batch *batch);
/* Waits for a free worker, gives it `*batch`, and puts an empty batch in its place. The batch must hold all changes
 * since the last one, up to `through`. */
MUST_CHECK bool batch_dispatcher_give(BatchDispatcher *dispatcher, Batch **batch, const Position *through,
                                      const Heartbeat *heartbeat, GError **error);
/* Notes what has been committed, and fails if a worker has. */
MUST_CHECK bool batch_dispatcher_poll(BatchDispatcher *dispatcher, GError **error);
/* Polls until everything is committed. */
MUST_CHECK bool batch_dispatcher_wait(BatchDispatcher *dispatcher, GError **error);
/* As of the last poll. After a failure it stays true. */
bool batch_dispatcher_is_busy(const BatchDispatcher *dispatcher);
