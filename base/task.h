/* Tasks: short pieces of blocking work that the event loop hands to other threads. Call these on the loop's thread. */
#pragma once

#include "base/loop.h"

#include <glib.h>

/* A few threads, which are started as they are needed. */
typedef GThreadPool TaskPool;

TaskPool *task_pool_new(int most_threads);
/* Waits for all its tasks. Each must have ended, or have been abandoned. */
void task_pool_free(TaskPool *pool);
/* Calls `destroy` on one of the pool's threads. Use it to free something that joins a thread or removes files. */
void task_pool_destroy(TaskPool *pool, GDestroyNotify destroy, void *data);

typedef struct Task Task;

typedef struct {
    void (*work)(void *data); /* on the other thread */
    void *data;
    void (*done)(void *context); /* on the loop; the task is gone by then */
    void *context;
} TaskCallbacks;

/* If `pool` is NULL, the task gets a thread of its own. The process does not wait for that thread when it exits. */
Task *task_start(Loop *loop, TaskPool *pool, const TaskCallbacks *callbacks);
/* Does not wait. `done` is never called. Once the work has ended, either thread calls `destroy` with the data. */
void task_abandon(Task *task, GDestroyNotify destroy);
