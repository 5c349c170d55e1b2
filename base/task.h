/* Short pieces of blocking work that the loop hands to other threads. These functions are for the loop's thread. */
#pragma once

#include "base/loop.h"

#include <glib.h>

/* A few threads, which are started as they are needed. */
typedef struct TaskPool TaskPool;

TaskPool *task_pool_new(int most_threads);
/* Waits for all its tasks. Each must have ended, or have been abandoned. */
void task_pool_free(TaskPool *pool);
/* Calls `destroy` on one of its threads: for what has to join a thread or remove files as it goes. */
void task_pool_destroy(TaskPool *pool, GDestroyNotify destroy, void *data);

typedef struct Task Task;

typedef struct {
    void (*work)(void *data); /* on the other thread */
    void *data;
    void (*done)(void *context); /* on the loop; the task is gone by then */
    void *context;
} TaskSteps;

/* Without a pool it gets a thread of its own, for which the process does not wait when it ends. */
Task *task_start(Loop *loop, TaskPool *pool, const TaskSteps *steps);
/* In place of `done`, calls `destroy` with the data once the work has ended, on either thread. Does not wait. */
void task_abandon(Task *task, GDestroyNotify destroy);
