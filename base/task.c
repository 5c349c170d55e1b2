#include "base/task.h"

/* The loop holds one reference, and the thread that does the work holds another. */
struct Task {
    TaskCallbacks callbacks;
    GDestroyNotify destroy;
    GMutex lock;
    Alarm *ended; /* NULL once the loop has abandoned the task */
};

static void task_clear(void *data)
{
    Task *task = data;

    if (task->destroy != NULL) {
        task->destroy(task->callbacks.data);
    }
    g_mutex_clear(&task->lock);
}

static void *run(void *data)
{
    Task *task = data;

    task->callbacks.work(task->callbacks.data);
    g_mutex_lock(&task->lock);
    if (task->ended != NULL) {
        alarm_wake(task->ended);
    }
    g_mutex_unlock(&task->lock);
    g_atomic_rc_box_release_full(task, task_clear);
    return NULL;
}

static void run_pooled(void *task, void *pool G_GNUC_UNUSED)
{
    run(task);
}

static Task *task_new(const TaskCallbacks *callbacks)
{
    Task *task = g_atomic_rc_box_new0(Task);

    task->callbacks = *callbacks;
    g_mutex_init(&task->lock);
    return task;
}

TaskPool *task_pool_new(int most_threads)
{
    return g_thread_pool_new(run_pooled, NULL, most_threads, FALSE, NULL);
}

void task_pool_free(TaskPool *pool)
{
    g_thread_pool_free(pool, FALSE, TRUE);
}

void task_pool_destroy(TaskPool *pool, GDestroyNotify destroy, void *data)
{
    g_thread_pool_push(pool, task_new(&(TaskCallbacks){.work = destroy, .data = data}), NULL);
}

static void on_ended(void *context)
{
    const TaskCallbacks callbacks = ((Task *)context)->callbacks;

    task_abandon(context, NULL);
    callbacks.done(callbacks.context);
}

Task *task_start(Loop *loop, TaskPool *pool, const TaskCallbacks *callbacks)
{
    Task *task = task_new(callbacks);

    task->ended = alarm_new(loop, on_ended, task);
    if (pool != NULL) {
        g_thread_pool_push(pool, g_atomic_rc_box_acquire(task), NULL);
    } else {
        g_thread_unref(g_thread_new("task", run, g_atomic_rc_box_acquire(task)));
    }
    return task;
}

void task_abandon(Task *task, GDestroyNotify destroy)
{
    g_mutex_lock(&task->lock);
    task->destroy = destroy;
    g_clear_pointer(&task->ended, alarm_free);
    g_mutex_unlock(&task->lock);
    g_atomic_rc_box_release_full(task, task_clear);
}
