#include "spoke/crew.h"

#include "base/clock.h"
#include "spoke/overlap.h"

enum {
    SMALLEST_BATCH_BYTES = 4 << 20,
    FIRST_EFFORT = 100,
    MOST_GROWTH = 4,
    /* A lot should take this long to write, and so many times its commit, which no other can overlap. */
    LOT_US = 250000,
    LOT_COMMITS = 10,
    /* For the first lot in line to get a connection. A pooler may have none to spare. */
    PATIENCE_MS = 5000,
};

struct Crew {
    Ledger *ledger;
    Turns turns;
    Hand **hands; /* each NULL until its first lot */
    Overlap *overlap;
    uint64_t given;
    uint64_t seen;    /* the last lot that is known to be committed */
    int64_t moved_ms; /* since when the next has been first in line */
    Position through; /* of the last that was given */
    size_t effort;    /* that a lot should have */
};

size_t crew_batch_bytes(size_t batch_bytes, size_t workers)
{
    return MIN(batch_bytes, MAX(batch_bytes / workers, SMALLEST_BATCH_BYTES));
}

Crew *crew_new(Ledger *ledger, const Dsn *dsn, Runner *runner, size_t workers, size_t batch_bytes)
{
    Crew *crew = g_new(Crew, 1);

    *crew = (Crew){
        .ledger = ledger,
        .turns = {dsn, ledger->spoke, ledger->source, runner, batch_bytes, workers, g_new(Latch *, workers), 0, 0},
        .hands = g_new0(Hand *, workers),
        .overlap = overlap_new(),
        .effort = FIRST_EFFORT};
    for (size_t i = 0; i < workers; i++) {
        crew->turns.latches[i] = latch_new();
    }
    return crew;
}

void crew_free(Crew *crew)
{
    for (size_t i = 0; i < crew->turns.count; i++) {
        latch_cancel(crew->turns.latches[i]);
    }
    for (size_t i = 0; i < crew->turns.count; i++) {
        g_clear_pointer(&crew->hands[i], hand_free);
    }
    for (size_t i = 0; i < crew->turns.count; i++) {
        latch_free(crew->turns.latches[i]);
    }
    overlap_free(crew->overlap);
    g_free(crew->turns.latches);
    g_free(crew->hands);
    g_free(crew);
}

bool crew_wants(const Crew *crew, const Batch *batch)
{
    return batch_has_grown_to(batch, crew->effort);
}

bool crew_is_busy(const Crew *crew)
{
    return crew->seen < crew->given;
}

/* A lot that is much smaller than was asked for says little of larger ones. */
static void adapt(Crew *crew, const Lot *lot)
{
    const double scale = (double)MAX(LOT_US, LOT_COMMITS * lot->committing_us) / (double)MAX(lot->writing_us, 1);
    const size_t fitting = (size_t)((double)lot->effort * MIN(scale, MOST_GROWTH)) + 1;

    if (lot->effort > 0) {
        crew->effort = scale >= 1 ? MAX(crew->effort, fitting) : fitting;
    }
}

bool crew_look(Crew *crew, GError **error)
{
    while (crew->seen < crew->turns.committed) {
        const Lot *lot = hand_lot(crew->hands[++crew->seen % crew->turns.count]);

        crew->ledger->position = lot->through;
        crew->moved_ms = clock_ms();
        adapt(crew, lot);
    }
    for (uint64_t number = crew->seen + 1; number <= crew->given; number++) {
        if (!hand_check(crew->hands[number % crew->turns.count], error)) {
            return false;
        }
    }
    return !crew_is_busy(crew) || crew->turns.begun > crew->seen || clock_ms() < crew->moved_ms + PATIENCE_MS ||
           error_set(error, ERROR_RETRY, "the target has given a worker no connection for %d s", PATIENCE_MS / 1000);
}

static bool await_lot(Crew *crew, uint64_t number, GError **error)
{
    bool sound = crew_look(crew, error);

    while (sound && crew->seen < number) {
        sound = latch_wait(runner_latch(crew->turns.runner), PATIENCE_MS / 10, error) && crew_look(crew, error);
    }
    return sound;
}

bool crew_join(Crew *crew, GError **error)
{
    return await_lot(crew, crew->given, error);
}

bool crew_take(Crew *crew, Applier *applier, const Position *through, const Heartbeat *heartbeat, GError **error)
{
    const uint64_t number = crew->given + 1;
    const size_t place = number % crew->turns.count;

    if (!await_lot(crew, number - MIN(number, crew->turns.count), error)) {
        return false;
    }
    if (!crew_is_busy(crew)) {
        crew->through = crew->ledger->position;
        crew->moved_ms = clock_ms();
    }
    if (crew->hands[place] == NULL) {
        crew->hands[place] = hand_start(&crew->turns, crew->turns.latches[place]);
    }
    overlap_defer(crew->overlap, applier_batch(applier), number, crew->seen);
    hand_give(crew->hands[place],
              &(Lot){.number = number, .after = crew->through, .through = *through, .heartbeat = *heartbeat}, applier);
    crew->given = number;
    crew->through = *through;
    return true;
}
