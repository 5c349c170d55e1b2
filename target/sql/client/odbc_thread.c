#include "target/sql/client/odbc_thread.h"

#include "base/clock.h"

#include <signal.h>

enum {
    LATCH_POLL_MS = 50,
    IDLE_PING_MS = 15000,
    CLOSE_WAIT_MS = 2000
};

/* The caller, the thread, and the thread that cancels each hold a reference. */
struct OdbcThread {
    OdbcSession *session;
    GThread *runner;
    GMutex lock;
    GCond changed;
    OdbcCall call; /* NULL between calls */
    bool is_stopping;
    bool has_closed;
};

static void clear_thread(void *data)
{
    OdbcThread *thread = data;

    odbc_session_free(thread->session);
    g_cond_clear(&thread->changed);
    g_mutex_clear(&thread->lock);
}

static void release(OdbcThread *thread)
{
    g_atomic_rc_box_release_full(thread, clear_thread);
}

/* A driver may take an interrupted system call for a lost connection. */
static void block_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static OdbcCall next_call(OdbcThread *thread)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);

    while (thread->call == NULL && !thread->is_stopping) {
        if (!g_cond_wait_until(&thread->changed, &thread->lock, (clock_ms() + IDLE_PING_MS) * 1000)) {
            g_mutex_unlock(&thread->lock);
            odbc_session_ping(thread->session);
            g_mutex_lock(&thread->lock);
        }
    }
    return thread->is_stopping ? NULL : thread->call;
}

static void end_call(OdbcThread *thread, bool has_closed)
{
    g_mutex_lock(&thread->lock);
    thread->call = NULL;
    thread->has_closed = has_closed;
    g_mutex_unlock(&thread->lock);
    g_cond_broadcast(&thread->changed);
}

static void *run_calls(void *data)
{
    OdbcThread *thread = data;

    block_signals();
    for (OdbcCall call = NULL; (call = next_call(thread)) != NULL;) {
        odbc_session_run(thread->session, call);
        end_call(thread, false);
    }
    odbc_session_close(thread->session);
    end_call(thread, true);
    release(thread);
    return NULL;
}

static void *run_cancel(void *data)
{
    OdbcThread *thread = data;

    block_signals();
    odbc_session_cancel(thread->session);
    release(thread);
    return NULL;
}

OdbcThread *odbc_thread_start(OdbcSession *session)
{
    OdbcThread *thread = g_atomic_rc_box_new0(OdbcThread);

    thread->session = session;
    g_mutex_init(&thread->lock);
    g_cond_init(&thread->changed);
    thread->runner = g_thread_new("odbc", run_calls, g_atomic_rc_box_acquire(thread));
    return thread;
}

void odbc_thread_stop(OdbcThread *thread)
{
    const int64_t deadline_us = (clock_ms() + CLOSE_WAIT_MS) * 1000;

    g_mutex_lock(&thread->lock);
    thread->is_stopping = true;
    g_cond_broadcast(&thread->changed);
    /* A statement that waits for a lock would keep the locks that its own transaction holds. */
    if (thread->call != NULL) {
        g_thread_unref(g_thread_new("odbc cancel", run_cancel, g_atomic_rc_box_acquire(thread)));
    }
    while (!thread->has_closed && g_cond_wait_until(&thread->changed, &thread->lock, deadline_us)) {
    }
    const bool has_closed = thread->has_closed;
    g_mutex_unlock(&thread->lock);
    /* Otherwise it could still be ending while the driver's libraries clean up at exit. */
    if (has_closed) {
        g_thread_join(thread->runner);
    } else {
        g_thread_unref(thread->runner);
    }
    release(thread);
}

bool odbc_thread_call(OdbcThread *thread, OdbcCall call, const Latch *latch, OdbcWait wait)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);
    int64_t deadline_ms = wait.timeout_ms > 0 ? clock_ms() + wait.timeout_ms : INT64_MAX;

    thread->call = call;
    g_cond_broadcast(&thread->changed);
    for (int64_t now_ms = clock_ms(); thread->call != NULL && now_ms < deadline_ms; now_ms = clock_ms()) {
        if (latch_is_cancelled(latch)) {
            deadline_ms = MIN(deadline_ms, now_ms + wait.after_cancel_ms);
        }
        g_cond_wait_until(&thread->changed, &thread->lock, (now_ms + LATCH_POLL_MS) * 1000);
    }
    return thread->call == NULL;
}
