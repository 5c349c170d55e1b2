#include "spoke/hand.h"

#include "base/clock.h"
#include "base/thread.h"
#include "spoke/parting.h"

enum {
    LOOK_MS = 100,
    IDLE_MS = 60000, /* after which it gives its connection up */
};

struct Hand {
    Turns *turns;
    Latch *latch;
    Thread *worker;
    Ledger *ledger; /* NULL while it is not connected */
    Applier *applier;
    Lot lot;
    atomic_uint_least64_t given; /* the lot's number, once all is in place */
};

static void announce(Hand *hand, atomic_uint_least64_t *stage)
{
    const uint64_t number = hand->lot.number;

    *stage = number;
    latch_wake(hand->turns->latches[(number + 1) % hand->turns->count]);
}

static void hang_up(Hand *hand)
{
    if (hand->ledger != NULL) {
        (runner_is_held(hand->turns->runner) ? parting_close : ledger_close)(g_steal_pointer(&hand->ledger));
    }
}

static bool await_lot(Hand *hand, GError **error)
{
    const int64_t deadline_ms = clock_ms() + IDLE_MS;

    while (hand->given <= hand->turns->committed) {
        if (clock_until(deadline_ms) == 0) {
            hang_up(hand);
        }
        if (!latch_wait(hand->latch, hand->ledger != NULL ? clock_until(deadline_ms) : WAIT_FOREVER, error)) {
            return false;
        }
    }
    return true;
}

/* In order, so that a pooler with few connections never gives its last to a lot that must wait for another. */
static bool begin(Hand *hand, GError **error)
{
    const Turns *turns = hand->turns;

    while (turns->begun + 1 < hand->lot.number) {
        if (!latch_wait(hand->latch, WAIT_FOREVER, error)) {
            return false;
        }
    }
    if (hand->ledger == NULL) {
        hand->ledger = ledger_open(turns->dsn, turns->spoke, turns->source, hand->latch, error);
        applier_set_ledger(hand->applier, hand->ledger);
    }
    return hand->ledger != NULL && ledger_begin(hand->ledger, error);
}

/* The server cannot know that this transaction waits for another, so it would not see a deadlock. */
static bool check_unobstructive(Hand *hand, GError **error)
{
    g_autoptr(PGresult) waiting = ledger_query(
        hand->ledger, "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))", NULL,
        error);

    return waiting != NULL &&
           (PQntuples(waiting) == 0 ||
            error_set(error, ERROR_CONFLICT, "a batch that waits for its turn holds up another session"));
}

static bool await_turn(Hand *hand, GError **error)
{
    int64_t look_ms = clock_ms() + LOOK_MS;

    while (hand->turns->committed + 1 < hand->lot.number) {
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

static bool write_part(Hand *hand, bool is_deferred, GError **error)
{
    const int64_t began_us = g_get_monotonic_time();
    const bool sound =
        applier_send_part(hand->applier, is_deferred, error) && pipeline_drain(hand->ledger->pipeline, error) != NULL;

    hand->lot.writing_us += g_get_monotonic_time() - began_us;
    return sound;
}

static bool commit(Hand *hand, GError **error)
{
    const int64_t began_us = g_get_monotonic_time();
    Lot *lot = &hand->lot;

    hand->ledger->position = lot->after;
    if (!ledger_note_heartbeat(hand->ledger, &lot->heartbeat, error) ||
        !ledger_commit(hand->ledger, &lot->through, error)) {
        return false;
    }
    lot->committing_us = g_get_monotonic_time() - began_us;
    lot->effort = batch_effort(applier_batch(hand->applier));
    batch_clear(applier_batch(hand->applier));
    return true;
}

static bool work(void *context, Latch *latch G_GNUC_UNUSED, GError **error)
{
    Hand *hand = context;

    while (await_lot(hand, error) && begin(hand, error)) {
        announce(hand, &hand->turns->begun);
        if (!write_part(hand, false, error) || !await_turn(hand, error) || !write_part(hand, true, error) ||
            !commit(hand, error)) {
            break;
        }
        announce(hand, &hand->turns->committed);
        latch_wake(runner_latch(hand->turns->runner));
    }
    /* At once, since the lots before this one may be waiting for its locks. */
    hang_up(hand);
    return false;
}

Hand *hand_start(Turns *turns, Latch *latch)
{
    Hand *hand = g_new0(Hand, 1);

    hand->turns = turns;
    hand->latch = latch;
    hand->applier = applier_new(NULL, turns->batch_bytes);
    hand->worker = thread_start("hand", work, hand, latch, runner_latch(turns->runner));
    return hand;
}

void hand_free(Hand *hand)
{
    thread_free(hand->worker);
    applier_free(hand->applier);
    g_free(hand);
}

void hand_give(Hand *hand, const Lot *lot, Applier *applier)
{
    applier_swap_batches(hand->applier, applier);
    hand->lot = *lot;
    hand->given = lot->number;
    latch_wake(hand->latch);
}

const Lot *hand_lot(const Hand *hand)
{
    return &hand->lot;
}

bool hand_check(const Hand *hand, GError **error)
{
    return thread_check(hand->worker, error);
}
