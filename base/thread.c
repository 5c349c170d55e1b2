#include "base/thread.h"

#include <stdatomic.h>

struct Thread {
    ThreadMain work;
    void *context;
    Latch *latch;
    Latch *parent;
    GThread *thread;
    GError *failure;
    atomic_bool has_ended;
};

static void *run(void *context)
{
    Thread *thread = context;

    thread->work(thread->context, thread->latch, &thread->failure);
    thread->has_ended = true;
    if (thread->parent != NULL) {
        latch_wake(thread->parent);
    }
    return NULL;
}

Thread *thread_start(const char *name, ThreadMain work, void *context, Latch *latch, Latch *parent)
{
    Thread *thread = g_new(Thread, 1);

    *thread = (Thread){.work = work, .context = context, .latch = latch, .parent = parent};
    thread->thread = g_thread_new(name, run, thread);
    return thread;
}

void thread_free(Thread *thread)
{
    latch_cancel(thread->latch);
    g_thread_join(thread->thread);
    latch_resume(thread->latch);
    g_clear_error(&thread->failure);
    g_free(thread);
}

bool thread_has_ended(const Thread *thread)
{
    return thread->has_ended;
}

bool thread_check(const Thread *thread, GError **error)
{
    return !thread->has_ended || thread->failure == NULL || error_copy(error, thread->failure);
}
