#include "hub/route/route_thread.h"

#include "base/clock.h"
#include "base/thread.h"
#include "trail/receiver.h"

enum {
    LINGER_MS = 1000,      /* how long spokes' blocks may fill while more is known to come */
    QUIET_MS = 1000,       /* a checkpoint delays nobody once nothing has come for this long */
    CHECKPOINT_MS = 10000, /* and is taken at least this often */
    RESUBSCRIBE_MS = 100,
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 10000,
    MOST_EVENTS = 16, /* each may hold a whole plan */
};

/* Shipping a block costs the same however little it holds. So after a flush to many spokes the next one waits, and
 * commits that reach a thousand share their blocks instead of swamping the loop. */
enum {
    UNPACED_BLOCKS = 32,
    BLOCKS_PER_MS = 4
};

/* In a lull within a backlog, spokes are given what there is one after another. Those that share a machine with each
 * other or with the source then use its idle cores, where all at once they would hold up the reading. */
enum {
    LULL_MS = 20,
    SPREAD_MS = 500,
    MOST_HELPINGS = 100,
};

struct RouteThread {
    SourceTrailsOptions options;
    RouteThread *previous; /* until the thread has freed it */
    Alarm *news;
    Latch *latch;
    Thread *worker;
    GAsyncQueue *events;
    unsigned failures;
    bool is_paused;

    GMutex lock; /* guards the rest */
    Connection *conn;
    Position position;
    uint64_t highest_sequence;
    RouteUsage usage;
};

/* One opening of the junction. */
typedef struct {
    RouteThread *thread;
    SourceTrails *trails;
    TrailReceiver *receiver; /* NULL while there is no link */
    int64_t flush_due_ms;    /* 0 if nothing waits */
    int64_t rested_ms;       /* when the pause after the last flush ends */
    bool has_sequel;         /* the last block said so */
    int64_t helping_due_ms;  /* if it did, and no other comes */
    size_t hungry;           /* how many spokes had something waiting when the lull began */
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

static void post(RouteThread *thread, RouteEvent event)
{
    while (g_async_queue_length(thread->events) >= MOST_EVENTS && latch_wait(thread->latch, WAIT_FOREVER, NULL)) {
    }
    g_async_queue_push(thread->events, g_memdup2(&event, sizeof event));
    alarm_wake(thread->news);
}

static void on_cut(void *context, const Pb__Cut *cut, uint64_t sequence, GHashTable *trails)
{
    post(context, (RouteEvent){ROUTE_EVENT_CUT, sequence, .cut = message_copy(cut), .trails = trails});
}

static void on_mark(void *context, uint64_t token, uint64_t sequence)
{
    post(context, (RouteEvent){ROUTE_EVENT_MARK, sequence, .token = token});
}

static void on_pause(void *context, const GError *cause)
{
    RouteThread *thread = context;

    if (cause != NULL && !thread->is_paused) {
        post(thread, (RouteEvent){ROUTE_EVENT_PAUSED, .failure = g_error_copy(cause)});
    } else if (cause == NULL && thread->is_paused) {
        post(thread, (RouteEvent){.kind = ROUTE_EVENT_RECOVERED});
    }
    thread->is_paused = cause != NULL;
}

static void on_unseeded(void *context, char **labels)
{
    post(context, (RouteEvent){.kind = ROUTE_EVENT_UNFILLED, .labels = labels});
}

/* A reference, or NULL. */
static Connection *take_link(RouteThread *thread)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);

    return thread->conn != NULL ? connection_ref(thread->conn) : NULL;
}

static TrailReceiver *open_snapshot(void *context, uint64_t snapshot)
{
    RouteThread *thread = context;
    g_autoptr(Connection) conn = take_link(thread);

    return conn != NULL ? trail_receiver_open_snapshot(conn, thread->latch, thread->options.source, snapshot) : NULL;
}

static bool route(RouteSession *session, GError **error)
{
    RouteThread *thread = session->thread;

    if (!source_trails_route(session->trails, thread->latch, error)) {
        return false;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);
    thread->position = source_trails_position(session->trails);
    return true;
}

static bool subscribe(RouteSession *session, GError **error)
{
    RouteThread *thread = session->thread;
    g_autoptr(Connection) conn = take_link(thread);
    Position position;
    if (conn == NULL) {
        return true;
    }
    if (!source_trails_resume(session->trails, &position, error)) {
        return false;
    }
    session->receiver = trail_receiver_open(conn, thread->latch, thread->options.source, &position);
    return true;
}

/* Leaves `*block` NULL if none came in time. A lost link is no failure. */
static bool receive(RouteSession *session, int64_t timeout_ms, const Block **block, GError **error)
{
    Latch *latch = session->thread->latch;
    g_autoptr(GError) failure = NULL;

    if (session->receiver == NULL && !subscribe(session, error)) {
        return false;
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
    const Position position = source_trails_position(session->trails);

    if (!source_trails_checkpoint(session->trails, error)) {
        return false;
    }
    if (session->receiver != NULL) {
        trail_receiver_acknowledge(session->receiver, &position);
    }
    if (session->thread->failures > 0) {
        session->thread->failures = 0;
        post(session->thread, (RouteEvent){.kind = ROUTE_EVENT_RECOVERED});
    }
    session->checkpoint_due_ms = clock_ms() + CHECKPOINT_MS;
    const RouteUsage usage = {clock_ms(), source_trails_inbound_bytes(session->trails),
                              source_trails_row_store_bytes(session->trails)};
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&session->thread->lock);
    session->thread->usage = usage;
    return true;
}

static void note_sequence(RouteThread *thread, uint64_t sequence)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);
    thread->highest_sequence = MAX(thread->highest_sequence, sequence);
}

static bool make_room(RouteSession *session, GError **error)
{
    return source_trails_has_room(session->trails) ||
           (checkpoint(session, error) && source_trails_await_room(session->trails, session->thread->latch, error));
}

static bool flush(RouteSession *session, GError **error)
{
    const int64_t paced_blocks = (int64_t)source_trails_unflushed(session->trails) - UNPACED_BLOCKS;

    session->flush_due_ms = 0;
    session->rested_ms = clock_ms() + CLAMP(paced_blocks / BLOCKS_PER_MS, 0, LINGER_MS);
    return source_trails_flush(session->trails, SIZE_MAX, error);
}

static bool flush_some(RouteSession *session, GError **error)
{
    const size_t waiting = source_trails_unflushed(session->trails);

    session->hungry = MAX(session->hungry, waiting);
    const size_t count = session->hungry / MOST_HELPINGS + 1;
    if (waiting <= count) {
        return flush(session, error);
    }
    session->helping_due_ms = clock_ms() + (int64_t)(SPREAD_MS * count / session->hungry);
    return source_trails_flush(session->trails, count, error);
}

static bool take_turn(RouteSession *session, GError **error)
{
    const int64_t quiet_at_ms = clock_ms() + QUIET_MS;
    const int64_t flush_in_ms =
        clock_until(session->has_sequel ? MIN(session->flush_due_ms, session->helping_due_ms) : session->rested_ms);
    const Block *block = NULL;

    if (!receive(session, session->flush_due_ms != 0 ? flush_in_ms : QUIET_MS, &block, error)) {
        return false;
    }
    if (block != NULL) {
        note_sequence(session->thread, block->head.through.sequence);
        session->has_sequel = block->head.has_sequel;
        session->flush_due_ms = session->flush_due_ms != 0 ? session->flush_due_ms : clock_ms() + LINGER_MS;
        if (!make_room(session, error) || !source_trails_receive(session->trails, block, error) ||
            !route(session, error)) {
            return false;
        }
        session->helping_due_ms = clock_ms() + LULL_MS;
        session->hungry = 0;
    }
    const bool is_due = clock_ms() >= session->flush_due_ms || (block == NULL && !session->has_sequel);
    if (is_due ? !flush(session, error) : block == NULL && !flush_some(session, error)) {
        return false;
    }
    const bool is_quiet = block == NULL && clock_ms() >= quiet_at_ms;
    return (!is_quiet && clock_ms() < session->checkpoint_due_ms && !source_trails_needs_checkpoint(session->trails)) ||
           checkpoint(session, error);
}

static void work_shift(RouteThread *thread, GError **error)
{
    g_autoptr(SourceTrails) trails = source_trails_open(&thread->options, error);
    /* A failure stands, and fails `wait`, until a checkpoint has worked. */
    const int64_t first_checkpoint_ms = thread->failures > 0 ? QUIET_MS : CHECKPOINT_MS;
    RouteSession session = {.thread = thread, .trails = trails, .checkpoint_due_ms = clock_ms() + first_checkpoint_ms};

    for (bool sound = trails != NULL && route(&session, error); sound;) {
        sound = take_turn(&session, error);
    }
    g_clear_pointer(&session.receiver, trail_receiver_close);
}

static bool run(void *context, Latch *latch, GError **error)
{
    RouteThread *thread = context;

    g_clear_pointer(&thread->previous, route_thread_free);
    do {
        g_autoptr(GError) failure = NULL;
        work_shift(thread, &failure);
        thread->is_paused = false;
        if (!latch_is_cancelled(latch)) {
            post(thread, (RouteEvent){ROUTE_EVENT_FAILED, .failure = g_steal_pointer(&failure)});
        }
    } while (latch_sleep(latch, clock_backoff(thread->failures++, FIRST_RETRY_MS, LONGEST_RETRY_MS), error));
    return false;
}

RouteThread *route_thread_start(const SourceTrailsOptions *options, Alarm *news, RouteThread *previous)
{
    RouteThread *thread = g_new(RouteThread, 1);

    *thread = (RouteThread){.options = *options, .previous = previous, .news = news, .latch = latch_new()};
    g_mutex_init(&thread->lock);
    thread->options.observer = (RouteObserver){on_cut, on_mark, on_pause, on_unseeded, open_snapshot, thread};
    thread->events = g_async_queue_new_full((GDestroyNotify)route_event_free);
    thread->worker = thread_start("intake", run, thread, thread->latch, NULL);
    return thread;
}

void route_thread_free(RouteThread *thread)
{
    thread_free(thread->worker);
    g_clear_pointer(&thread->conn, connection_unref);
    g_async_queue_unref(thread->events);
    g_mutex_clear(&thread->lock);
    latch_free(thread->latch);
    g_free(thread);
}

void route_thread_set_link(RouteThread *thread, Connection *conn)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);

    if (conn != thread->conn) {
        g_clear_pointer(&thread->conn, connection_unref);
        thread->conn = conn != NULL ? connection_ref(conn) : NULL;
        latch_wake(thread->latch);
    }
}

Position route_thread_position(RouteThread *thread)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);
    return thread->position;
}

RouteUsage route_thread_usage(RouteThread *thread)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);
    return thread->usage;
}

uint64_t route_thread_highest_sequence(RouteThread *thread)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&thread->lock);
    return MAX(thread->highest_sequence, thread->position.sequence);
}

RouteEvent *route_thread_next_event(RouteThread *thread)
{
    g_async_queue_lock(thread->events);
    if (g_async_queue_length_unlocked(thread->events) >= MOST_EVENTS) {
        latch_wake(thread->latch);
    }
    RouteEvent *event = g_async_queue_try_pop_unlocked(thread->events);
    g_async_queue_unlock(thread->events);
    return event;
}
