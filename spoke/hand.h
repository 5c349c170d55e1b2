/* One of a crew's threads, with a connection of its own. It is given one *lot* at a time: a batch of whole
 * transactions. It writes what is not deferred at once, and the rest when the lot before is committed; then it commits.
 */
#pragma once

#include "proto/runner.h"
#include "spoke/applier.h"

typedef struct Hand Hand;

typedef struct {
    uint64_t number; /* from 1 */
    Position after;
    Position through;
    Heartbeat heartbeat;

    /* Set by the hand. */
    size_t effort; /* as batch_effort() has it */
    int64_t writing_us;
    int64_t committing_us;
} Lot;

/* What the hands of one crew share. All borrowed. */
typedef struct {
    const Dsn *dsn;
    const char *spoke;
    const char *source;
    Runner *runner; /* whose latch is woken by each commit and each failure */
    size_t batch_bytes;
    size_t count;
    Latch **latches;                 /* lot n is for the hand that has latches[n % count] */
    atomic_uint_least64_t begun;     /* the last lot that has a transaction; all before it have had one */
    atomic_uint_least64_t committed; /* likewise */
} Turns;

Hand *hand_start(Turns *turns, Latch *latch);
/* Rolls back what it has not committed. */
void hand_free(Hand *hand);

/* Once its last lot is committed. Takes the applier's batch, and leaves it an empty one. */
void hand_give(Hand *hand, const Lot *lot, Applier *applier);
/* The last that it was given; what the hand sets is there once that is committed. */
const Lot *hand_lot(const Hand *hand);
MUST_CHECK bool hand_check(const Hand *hand, GError **error);
