#include "target/apply/worker.h"

#include "base/clock.h"
#include "base/thread.h"
#include "target/postgres/session/close_wait.h"

enum {
    LOOK_MS = 100,
    IDLE_MS = 60000, /* after which it gives its connection up */
};

struct ApplyWorker {
    WorkerOrder *order;
    Latch *latch;
    Thread *worker;
    Target *target; /* NULL while it is not connected */
    Applier *applier;
    WorkerBatch lot;
    atomic_uint_least64_t given; /* the lot's number, once all is in place */
};

static void announce(ApplyWorker *hand, atomic_uint_least64_t *stage)
{
    const uint64_t number = hand->lot.number;

    *stage = number;
    latch_wake(hand->order->latches[(number + 1) % hand->order->count]);
}

static void hang_up(ApplyWorker *hand)
{
    if (hand->target != NULL) {
        (runner_is_paused(hand->order->runner) ? parting_close : pg_close)(g_steal_pointer(&hand->target));
    }
}

static bool await_lot(ApplyWorker *hand, GError **error)
{
    const int64_t deadline_ms = clock_ms() + IDLE_MS;

    while (hand->given <= hand->order->committed) {
        if (clock_until(deadline_ms) == 0) {
            hang_up(hand);
        }
        if (!latch_wait(hand->latch, hand->target != NULL ? clock_until(deadline_ms) : WAIT_FOREVER, error)) {
            return false;
        }
    }
    return true;
}

/* In order, so that a pooler with few connections never gives its last to a lot that must wait for another. */
static bool begin(ApplyWorker *hand, GError **error)
{
    const WorkerOrder *order = hand->order;

    while (order->begun + 1 < hand->lot.number) {
        if (!latch_wait(hand->latch, WAIT_FOREVER, error)) {
            return false;
        }
    }
    if (hand->target == NULL) {
        hand->target = pg_open(order->dsn, order->spoke, order->source, hand->latch, error);
        applier_set_ledger(hand->applier, hand->target);
    }
    return hand->target != NULL && pg_begin(hand->target, error);
}

/* The server cannot know that this transaction waits for another, so it would not see a deadlock. */
static bool check_unobstructive(ApplyWorker *hand, GError **error)
{
    g_autoptr(PGresult) waiting = pg_query(
        hand->target, "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))", NULL,
        error);

    return waiting != NULL &&
           (PQntuples(waiting) == 0 ||
            error_set(error, ERROR_CONFLICT, "a batch that waits for its turn holds up another session"));
}

static bool await_turn(ApplyWorker *hand, GError **error)
{
    int64_t look_ms = clock_ms() + LOOK_MS;

    while (hand->order->committed + 1 < hand->lot.number) {
        if (clock_until(look_ms) == 0) {
            if (!check_unobstructive(hand, error)) {
                return false;
            }
            look_ms = clock_ms() + LOOK_MS;
        } else if (!latch_wait(hand->latch, clock_until(look_ms), error)) {
            return false;
        }
    }
    return true;
}

static bool write_part(ApplyWorker *hand, bool is_deferred, GError **error)
{
    const int64_t began_us = g_get_monotonic_time();
    const bool sound =
        applier_send_part(hand->applier, is_deferred, error) && pipeline_drain(hand->target->pipeline, error) != NULL;

    hand->lot.writing_us += g_get_monotonic_time() - began_us;
    return sound;
}

static bool commit(ApplyWorker *hand, GError **error)
{
    const int64_t began_us = g_get_monotonic_time();
    WorkerBatch *lot = &hand->lot;

    hand->target->position = lot->after;
    if (!pg_note_heartbeat(hand->target, &lot->heartbeat, error) || !pg_commit(hand->target, &lot->through, error)) {
        return false;
    }
    lot->committing_us = g_get_monotonic_time() - began_us;
    lot->effort = batch_effort(applier_batch(hand->applier));
    batch_clear(applier_batch(hand->applier));
    return true;
}

static bool work(void *context, Latch *latch G_GNUC_UNUSED, GError **error)
{
    ApplyWorker *hand = context;

    while (await_lot(hand, error) && begin(hand, error)) {
        announce(hand, &hand->order->begun);
        if (!write_part(hand, false, error) || !await_turn(hand, error) || !write_part(hand, true, error) ||
            !commit(hand, error)) {
            break;
        }
        announce(hand, &hand->order->committed);
        latch_wake(runner_latch(hand->order->runner));
    }
    /* At once, since the lots before this one may be waiting for its locks. */
    hang_up(hand);
    return false;
}

ApplyWorker *apply_worker_start(WorkerOrder *order, Latch *latch)
{
    ApplyWorker *hand = g_new0(ApplyWorker, 1);

    hand->order = order;
    hand->latch = latch;
    hand->applier = applier_new(NULL, order->batch_bytes);
    hand->worker = thread_start("hand", work, hand, latch, runner_latch(order->runner));
    return hand;
}

void apply_worker_free(ApplyWorker *hand)
{
    thread_free(hand->worker);
    applier_free(hand->applier);
    g_free(hand);
}

void apply_worker_give(ApplyWorker *hand, const WorkerBatch *lot, Applier *applier)
{
    applier_swap_batches(hand->applier, applier);
    hand->lot = *lot;
    hand->given = lot->number;
    latch_wake(hand->latch);
}

const WorkerBatch *apply_worker_lot(const ApplyWorker *hand)
{
    return &hand->lot;
}

bool apply_worker_check(const ApplyWorker *hand, GError **error)
{
    return thread_check(hand->worker, error);
}
