#include "hub/route/route_thread.h"

#include "base/clock.h"
#include "base/mailbox.h"
#include "base/thread.h"
#include "net/connection_slot.h"
#include "trail/snapshot_stream.h"

enum {
    LINGER_MS = 1000,      /* how long a spoke's block may stay unflushed while more is coming */
    QUIET_MS = 1000,       /* a checkpoint is taken after this long without input */
    CHECKPOINT_MS = 10000, /* and at least this often */
    RESUBSCRIBE_MS = 100,
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 10000,
    MOST_EVENTS = 16, /* each may hold a whole plan */
    /* Sending a block costs the same however small it is. So after a flush to many spokes, the next flush waits.
     * Commits that go to a thousand spokes then share blocks, and do not overload the event loop. */
    UNPACED_BLOCKS = 32,
    BLOCKS_PER_MS = 4,
    /* During a lull in a backlog, the spokes are flushed a few at a time. Some targets share a machine with the source.
     * If they all started at once, they would slow down its decoding. */
    LULL_MS = 20,
    SPREAD_MS = 500,
    MOST_PARTIAL_FLUSHES = 100,
};

struct RouteThread {
    SourceTrailsOptions options;
    RouteThread *previous; /* until the thread has freed it */
    Alarm *news;
    Latch *latch;
    Thread *handle;
    Mailbox *events;
    ConnectionSlot *capture;
    unsigned failures;

    GMutex lock; /* guards the rest */
    RouteProgress progress;
};

/* The state from one start of routing to the next failure. */
typedef struct {
    RouteThread *thread;
    SourceTrails *trails;
    TrailReceiver *receiver;   /* NULL while capture is not connected */
    int64_t flush_due_ms;      /* 0 if nothing is unflushed */
    int64_t earliest_flush_ms; /* the end of the wait after the last flush */
    bool more_is_coming;       /* the last block said so */
    int64_t partial_flush_ms;  /* when to flush some spokes if no block comes */
    size_t lull_spokes;        /* how many spokes were unflushed when the lull began */
    int64_t checkpoint_due_ms;
} RouteSession;

void route_event_free(RouteEvent *event)
{
    message_free(event->cut);
    g_clear_pointer(&event->trails, g_hash_table_unref);
    g_strfreev(event->labels);
    g_clear_error(&event->failure);
    g_free(event);
}

static void post(void *context, RouteEvent event)
{
    RouteThread *thread = context;

    mailbox_put(thread->events, g_memdup2(&event, sizeof event), thread->latch);
    alarm_wake(thread->news);
}

static SnapshotStream *open_snapshot(void *context, uint64_t snapshot)
{
    RouteThread *thread = context;
    g_autoptr(Connection) conn = connection_slot_get(thread->capture);
    const SenderLink link = {connection_slot_get, thread->capture, thread->latch, CAPTURE_PATIENCE_MS};

    return conn != NULL ? snapshot_stream_open(&(SnapshotStreamOptions){link, thread->options.source, .name = snapshot})
                        : NULL;
}

static bool route(RouteSession *session, GError **error)
{
    RouteThread *thread = session->thread;

    if (!block_router_run(session->trails->blocks, thread->latch, error)) {
        return false;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);
    thread->progress.routed = block_router_position(session->trails->blocks);
    thread->progress.highest_sequence = MAX(thread->progress.highest_sequence, thread->progress.routed.sequence);
    return true;
}

/* Subscribes first, if needed. Leaves `*block` NULL if none came in time. A lost connection is not a failure. */
static bool receive(RouteSession *session, int64_t timeout_ms, const Block **block, GError **error)
{
    Latch *latch = session->thread->latch;
    g_autoptr(Connection) conn = session->receiver == NULL ? connection_slot_get(session->thread->capture) : NULL;
    g_autoptr(GError) failure = NULL;
    Position position;

    if (conn != NULL) {
        if (!source_trails_resume(session->trails, &position, error)) {
            return false;
        }
        session->receiver = trail_receiver_open(conn, latch, session->thread->options.source, &position);
    }
    if (session->receiver == NULL) {
        return latch_wait(latch, timeout_ms, error);
    }
    if (trail_receiver_next(session->receiver, timeout_ms, block, &failure)) {
        return true;
    }
    *block = NULL;
    g_clear_pointer(&session->receiver, trail_receiver_close);
    return error_is(failure, ERROR_RETRY) ? latch_sleep(latch, RESUBSCRIBE_MS, error) : error_pass(error, &failure);
}

static bool checkpoint(RouteSession *session, GError **error)
{
    RouteThread *thread = session->thread;
    const Position position = block_router_position(session->trails->blocks);

    if (!source_trails_checkpoint(session->trails, error)) {
        return false;
    }
    if (session->receiver != NULL) {
        trail_receiver_acknowledge(session->receiver, &position);
    }
    if (thread->failures > 0) {
        thread->failures = 0;
        post(thread, (RouteEvent){.kind = ROUTE_EVENT_RECOVERED});
    }
    session->checkpoint_due_ms = clock_ms() + CHECKPOINT_MS;
    const uint64_t inbound_bytes = trail_usage(trail_writer_trail(session->trails->inbound)).bytes;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);
    thread->progress.checkpoint_ms = clock_ms();
    thread->progress.inbound_bytes = inbound_bytes;
    thread->progress.row_store_bytes = row_store_bytes(session->trails->rows);
    return true;
}

static bool flush(RouteSession *session, GError **error)
{
    const int64_t paced_blocks = (int64_t)spoke_trails_unflushed(session->trails->outbound) - UNPACED_BLOCKS;

    session->flush_due_ms = 0;
    session->earliest_flush_ms = clock_ms() + CLAMP(paced_blocks / BLOCKS_PER_MS, 0, LINGER_MS);
    return spoke_trails_flush(session->trails->outbound, SIZE_MAX, error);
}

static bool flush_some(RouteSession *session, GError **error)
{
    const size_t waiting = spoke_trails_unflushed(session->trails->outbound);

    session->lull_spokes = MAX(session->lull_spokes, waiting);
    const size_t count = session->lull_spokes / MOST_PARTIAL_FLUSHES + 1;
    if (waiting <= count) {
        return flush(session, error);
    }
    session->partial_flush_ms = clock_ms() + (int64_t)(SPREAD_MS * count / session->lull_spokes);
    return spoke_trails_flush(session->trails->outbound, count, error);
}

static bool route_block(RouteSession *session, const Block *block, GError **error)
{
    RouteThread *thread = session->thread;

    g_mutex_lock(&thread->lock);
    thread->progress.highest_sequence = MAX(thread->progress.highest_sequence, block->head.through.sequence);
    g_mutex_unlock(&thread->lock);
    session->more_is_coming = block->head.more_follows;
    session->flush_due_ms = session->flush_due_ms != 0 ? session->flush_due_ms : clock_ms() + LINGER_MS;
    if (!source_trails_has_room(session->trails) &&
        !(checkpoint(session, error) && source_trails_await_room(session->trails, thread->latch, error))) {
        return false;
    }
    if (!source_trails_receive(session->trails, block, error) || !route(session, error)) {
        return false;
    }
    session->partial_flush_ms = clock_ms() + LULL_MS;
    session->lull_spokes = 0;
    return true;
}

/* Waits for a block and routes it. Then flushes and takes a checkpoint, if those are due. */
static bool step(RouteSession *session, GError **error)
{
    const int64_t quiet_at_ms = clock_ms() + QUIET_MS;
    const int64_t flush_in_ms = clock_until(
        session->more_is_coming ? MIN(session->flush_due_ms, session->partial_flush_ms) : session->earliest_flush_ms);
    const Block *block = NULL;

    if (!receive(session, session->flush_due_ms != 0 ? flush_in_ms : QUIET_MS, &block, error) ||
        (block != NULL && !route_block(session, block, error))) {
        return false;
    }
    const bool is_due = clock_ms() >= session->flush_due_ms || (block == NULL && !session->more_is_coming);
    if (is_due ? !flush(session, error) : block == NULL && !flush_some(session, error)) {
        return false;
    }
    const bool is_quiet = block == NULL && clock_ms() >= quiet_at_ms;
    return (!is_quiet && clock_ms() < session->checkpoint_due_ms && !source_trails_needs_checkpoint(session->trails)) ||
           checkpoint(session, error);
}

static void run_session(RouteThread *thread, GError **error)
{
    g_autoptr(SourceTrails) trails = source_trails_open(&thread->options, error);
    /* A failure counts, and makes `wait` fail, until a checkpoint has worked. */
    const int64_t first_checkpoint_ms = thread->failures > 0 ? QUIET_MS : CHECKPOINT_MS;
    RouteSession session = {.thread = thread, .trails = trails, .checkpoint_due_ms = clock_ms() + first_checkpoint_ms};

    for (bool ok = trails != NULL && route(&session, error); ok;) {
        ok = step(&session, error);
    }
    g_clear_pointer(&session.receiver, trail_receiver_close);
}

static bool run(void *context, Latch *latch, GError **error)
{
    RouteThread *thread = context;
    int64_t next_try_ms = 0;

    g_clear_pointer(&thread->previous, route_thread_free);
    do {
        g_autoptr(GError) failure = NULL;
        run_session(thread, &failure);
        next_try_ms = clock_ms() + clock_backoff(thread->failures++, FIRST_RETRY_MS, LONGEST_RETRY_MS);
        if (!latch_is_cancelled(latch)) {
            post(thread,
                 (RouteEvent){ROUTE_EVENT_FAILED, .failure = g_steal_pointer(&failure), .next_try_ms = next_try_ms});
        }
    } while (latch_sleep(latch, clock_until(next_try_ms), error));
    return false;
}

RouteThread *route_thread_start(const SourceTrailsOptions *options, Alarm *news, RouteThread *previous)
{
    RouteThread *thread = g_new(RouteThread, 1);

    *thread = (RouteThread){.options = *options, .previous = previous, .news = news, .latch = latch_new()};
    g_mutex_init(&thread->lock);
    thread->capture = connection_slot_new(thread->latch);
    thread->options.observer = (RouteObserver){post, open_snapshot, thread};
    thread->events = mailbox_new(MOST_EVENTS, (GDestroyNotify)route_event_free);
    thread->handle = thread_start("route", run, thread, thread->latch, NULL);
    return thread;
}

void route_thread_free(RouteThread *thread)
{
    thread_free(thread->handle);
    connection_slot_free(thread->capture);
    mailbox_free(thread->events);
    g_mutex_clear(&thread->lock);
    latch_free(thread->latch);
    g_free(thread);
}

void route_thread_set_capture(RouteThread *thread, Connection *conn)
{
    connection_slot_set(thread->capture, conn);
}

RouteProgress route_thread_progress(RouteThread *thread)
{
    g_autoptr(GMutexLocker) locked = thread != NULL ? g_mutex_locker_new(&thread->lock) : NULL;
    return thread != NULL ? thread->progress : (RouteProgress){0};
}

RouteEvent *route_thread_next_event(RouteThread *thread)
{
    return mailbox_take(thread->events);
}
