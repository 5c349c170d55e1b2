#include "hub/intake.h"

#include "base/clock.h"
#include "base/worker.h"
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

struct Intake {
    JunctionOptions options;
    Intake *previous; /* until the thread has freed it */
    Alarm *news;
    Latch *latch;
    Worker *worker;
    GAsyncQueue *events;
    unsigned failures;
    bool is_paused;

    GMutex lock; /* guards the rest */
    Link *link;
    Position position;
    uint64_t highest_sequence;
    IntakeUsage usage;
};

/* One opening of the junction. */
typedef struct {
    Intake *intake;
    Junction *junction;
    TrailReceiver *receiver; /* NULL while there is no link */
    int64_t flush_due_ms;    /* 0 if nothing waits */
    int64_t rested_ms;       /* when the pause after the last flush ends */
    bool has_sequel;         /* the last block said so */
    int64_t helping_due_ms;  /* if it did, and no other comes */
    size_t hungry;           /* how many spokes had something waiting when the lull began */
    int64_t checkpoint_due_ms;
} Shift;

void intake_event_free(IntakeEvent *event)
{
    message_free(event->cut);
    g_clear_pointer(&event->trails, g_hash_table_unref);
    g_strfreev(event->labels);
    g_clear_error(&event->failure);
    g_free(event);
}

static void post(Intake *intake, IntakeEvent event)
{
    while (g_async_queue_length(intake->events) >= MOST_EVENTS && latch_wait(intake->latch, WAIT_FOREVER, NULL)) {
    }
    g_async_queue_push(intake->events, g_memdup2(&event, sizeof event));
    alarm_wake(intake->news);
}

static void on_cut(void *context, const Pb__Cut *cut, uint64_t sequence, GHashTable *trails)
{
    post(context, (IntakeEvent){INTAKE_CUT, sequence, .cut = message_copy(cut), .trails = trails});
}

static void on_mark(void *context, uint64_t token, uint64_t sequence)
{
    post(context, (IntakeEvent){INTAKE_MARK, sequence, .token = token});
}

static void on_pause(void *context, const GError *cause)
{
    Intake *intake = context;

    if (cause != NULL && !intake->is_paused) {
        post(intake, (IntakeEvent){INTAKE_PAUSED, .failure = g_error_copy(cause)});
    } else if (cause == NULL && intake->is_paused) {
        post(intake, (IntakeEvent){.kind = INTAKE_RECOVERED});
    }
    intake->is_paused = cause != NULL;
}

static void on_unseeded(void *context, char **labels)
{
    post(context, (IntakeEvent){.kind = INTAKE_UNSEEDED, .labels = labels});
}

/* A reference, or NULL. */
static Link *take_link(Intake *intake)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&intake->lock);

    return intake->link != NULL ? link_ref(intake->link) : NULL;
}

static TrailReceiver *open_snapshot(void *context, uint64_t snapshot)
{
    Intake *intake = context;
    g_autoptr(Link) link = take_link(intake);

    return link != NULL ? trail_receiver_open_snapshot(link, intake->latch, intake->options.source, snapshot) : NULL;
}

static bool route(Shift *shift, GError **error)
{
    Intake *intake = shift->intake;

    if (!junction_route(shift->junction, intake->latch, error)) {
        return false;
    }
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&intake->lock);
    intake->position = junction_position(shift->junction);
    return true;
}

static bool subscribe(Shift *shift, GError **error)
{
    Intake *intake = shift->intake;
    g_autoptr(Link) link = take_link(intake);
    Position position;
    if (link == NULL) {
        return true;
    }
    if (!junction_resume(shift->junction, &position, error)) {
        return false;
    }
    shift->receiver = trail_receiver_open(link, intake->latch, intake->options.source, &position);
    return true;
}

/* Leaves `*block` NULL if none came in time. A lost link is no failure. */
static bool receive(Shift *shift, int64_t timeout_ms, const Block **block, GError **error)
{
    Latch *latch = shift->intake->latch;
    g_autoptr(GError) failure = NULL;

    if (shift->receiver == NULL && !subscribe(shift, error)) {
        return false;
    }
    if (shift->receiver == NULL) {
        return latch_wait(latch, timeout_ms, error);
    }
    if (trail_receiver_next(shift->receiver, timeout_ms, block, &failure)) {
        return true;
    }
    *block = NULL;
    g_clear_pointer(&shift->receiver, trail_receiver_close);
    return error_is(failure, ERROR_RETRY) ? latch_sleep(latch, RESUBSCRIBE_MS, error) : error_pass(error, &failure);
}

static bool checkpoint(Shift *shift, GError **error)
{
    const Position position = junction_position(shift->junction);

    if (!junction_checkpoint(shift->junction, error)) {
        return false;
    }
    if (shift->receiver != NULL) {
        trail_receiver_acknowledge(shift->receiver, &position);
    }
    if (shift->intake->failures > 0) {
        shift->intake->failures = 0;
        post(shift->intake, (IntakeEvent){.kind = INTAKE_RECOVERED});
    }
    shift->checkpoint_due_ms = clock_ms() + CHECKPOINT_MS;
    const IntakeUsage usage = {clock_ms(), junction_inbound_bytes(shift->junction),
                               junction_row_store_bytes(shift->junction)};
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&shift->intake->lock);
    shift->intake->usage = usage;
    return true;
}

static void note_sequence(Intake *intake, uint64_t sequence)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&intake->lock);
    intake->highest_sequence = MAX(intake->highest_sequence, sequence);
}

static bool make_room(Shift *shift, GError **error)
{
    return junction_has_room(shift->junction) ||
           (checkpoint(shift, error) && junction_await_room(shift->junction, shift->intake->latch, error));
}

static bool flush(Shift *shift, GError **error)
{
    const int64_t paced_blocks = (int64_t)junction_unflushed(shift->junction) - UNPACED_BLOCKS;

    shift->flush_due_ms = 0;
    shift->rested_ms = clock_ms() + CLAMP(paced_blocks / BLOCKS_PER_MS, 0, LINGER_MS);
    return junction_flush(shift->junction, SIZE_MAX, error);
}

static bool flush_some(Shift *shift, GError **error)
{
    const size_t waiting = junction_unflushed(shift->junction);

    shift->hungry = MAX(shift->hungry, waiting);
    const size_t count = shift->hungry / MOST_HELPINGS + 1;
    if (waiting <= count) {
        return flush(shift, error);
    }
    shift->helping_due_ms = clock_ms() + (int64_t)(SPREAD_MS * count / shift->hungry);
    return junction_flush(shift->junction, count, error);
}

static bool take_turn(Shift *shift, GError **error)
{
    const int64_t quiet_at_ms = clock_ms() + QUIET_MS;
    const int64_t flush_in_ms =
        clock_until(shift->has_sequel ? MIN(shift->flush_due_ms, shift->helping_due_ms) : shift->rested_ms);
    const Block *block = NULL;

    if (!receive(shift, shift->flush_due_ms != 0 ? flush_in_ms : QUIET_MS, &block, error)) {
        return false;
    }
    if (block != NULL) {
        note_sequence(shift->intake, block->head.through.sequence);
        shift->has_sequel = block->head.has_sequel;
        shift->flush_due_ms = shift->flush_due_ms != 0 ? shift->flush_due_ms : clock_ms() + LINGER_MS;
        if (!make_room(shift, error) || !junction_receive(shift->junction, block, error) || !route(shift, error)) {
            return false;
        }
        shift->helping_due_ms = clock_ms() + LULL_MS;
        shift->hungry = 0;
    }
    const bool is_due = clock_ms() >= shift->flush_due_ms || (block == NULL && !shift->has_sequel);
    if (is_due ? !flush(shift, error) : block == NULL && !flush_some(shift, error)) {
        return false;
    }
    const bool is_quiet = block == NULL && clock_ms() >= quiet_at_ms;
    return (!is_quiet && clock_ms() < shift->checkpoint_due_ms && !junction_needs_checkpoint(shift->junction)) ||
           checkpoint(shift, error);
}

static void work_shift(Intake *intake, GError **error)
{
    g_autoptr(Junction) junction = junction_open(&intake->options, error);
    /* A failure stands, and fails `wait`, until a checkpoint has worked. */
    const int64_t first_checkpoint_ms = intake->failures > 0 ? QUIET_MS : CHECKPOINT_MS;
    Shift shift = {.intake = intake, .junction = junction, .checkpoint_due_ms = clock_ms() + first_checkpoint_ms};

    for (bool sound = junction != NULL && route(&shift, error); sound;) {
        sound = take_turn(&shift, error);
    }
    g_clear_pointer(&shift.receiver, trail_receiver_close);
}

static bool run(void *context, Latch *latch, GError **error)
{
    Intake *intake = context;

    g_clear_pointer(&intake->previous, intake_free);
    do {
        g_autoptr(GError) failure = NULL;
        work_shift(intake, &failure);
        intake->is_paused = false;
        if (!latch_is_cancelled(latch)) {
            post(intake, (IntakeEvent){INTAKE_FAILED, .failure = g_steal_pointer(&failure)});
        }
    } while (latch_sleep(latch, clock_backoff(intake->failures++, FIRST_RETRY_MS, LONGEST_RETRY_MS), error));
    return false;
}

Intake *intake_start(const JunctionOptions *options, Alarm *news, Intake *previous)
{
    Intake *intake = g_new(Intake, 1);

    *intake = (Intake){.options = *options, .previous = previous, .news = news, .latch = latch_new()};
    g_mutex_init(&intake->lock);
    intake->options.observer = (JunctionObserver){on_cut, on_mark, on_pause, on_unseeded, open_snapshot, intake};
    intake->events = g_async_queue_new_full((GDestroyNotify)intake_event_free);
    intake->worker = worker_start("intake", run, intake, intake->latch, NULL);
    return intake;
}

void intake_free(Intake *intake)
{
    worker_free(intake->worker);
    g_clear_pointer(&intake->link, link_unref);
    g_async_queue_unref(intake->events);
    g_mutex_clear(&intake->lock);
    latch_free(intake->latch);
    g_free(intake);
}

void intake_set_link(Intake *intake, Link *link)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&intake->lock);

    if (link != intake->link) {
        g_clear_pointer(&intake->link, link_unref);
        intake->link = link != NULL ? link_ref(link) : NULL;
        latch_wake(intake->latch);
    }
}

Position intake_position(Intake *intake)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&intake->lock);
    return intake->position;
}

IntakeUsage intake_usage(Intake *intake)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&intake->lock);
    return intake->usage;
}

uint64_t intake_highest_sequence(Intake *intake)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&intake->lock);
    return MAX(intake->highest_sequence, intake->position.sequence);
}

IntakeEvent *intake_next_event(Intake *intake)
{
    g_async_queue_lock(intake->events);
    if (g_async_queue_length_unlocked(intake->events) >= MOST_EVENTS) {
        latch_wake(intake->latch);
    }
    IntakeEvent *event = g_async_queue_try_pop_unlocked(intake->events);
    g_async_queue_unlock(intake->events);
    return event;
}
