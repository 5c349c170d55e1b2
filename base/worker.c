#include "base/worker.h"

#include <stdatomic.h>

struct Worker {
    Work work;
    void *context;
    Latch *latch;
    Latch *parent;
    GThread *thread;
    GError *failure;
    atomic_bool has_ended;
};

static void *run(void *context)
{
    Worker *worker = context;

    worker->work(worker->context, worker->latch, &worker->failure);
    worker->has_ended = true;
    if (worker->parent != NULL) {
        latch_wake(worker->parent);
    }
    return NULL;
}

Worker *worker_start(const char *name, Work work, void *context, Latch *latch, Latch *parent)
{
    Worker *worker = g_new(Worker, 1);

    *worker = (Worker){.work = work, .context = context, .latch = latch, .parent = parent};
    worker->thread = g_thread_new(name, run, worker);
    return worker;
}

void worker_free(Worker *worker)
{
    latch_cancel(worker->latch);
    g_thread_join(worker->thread);
    latch_resume(worker->latch);
    g_clear_error(&worker->failure);
    g_free(worker);
}

bool worker_has_ended(const Worker *worker)
{
    return worker->has_ended;
}

bool worker_check(const Worker *worker, GError **error)
{
    return !worker->has_ended || worker->failure == NULL || error_copy(error, worker->failure);
}
