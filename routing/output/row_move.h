/* What each spoke is sent when a row changes, or when its spokes do. All three routers use this.
 *
 *   the row leaves the spoke     a delete, with only the row's identity
 *   it stays on the spoke        an update, if the row has changed
 *   it arrives at the spoke      an insert of the whole row
 *
 * So a spoke never sees a version of the row that is not its own. */
#pragma once

#include "routing/output/fanout.h"

/* What the spokes on which the row stays are sent. */
typedef enum {
    STAY_UNCHANGED, /* nothing, or inserts or deletes if the number of equal rows changes */
    STAY_UPDATED,
    STAY_REPLACED, /* a delete and an insert */
} StayKind;

typedef struct {
    uint32_t table;
    SetChange spokes;
    StayKind stay;

    /* The rows have all their columns. A count is 0 if there is no such row, and above 1 for equal rows without a key.
     */
    const Value *old_row;
    uint64_t old_count;
    const Value *new_row;
    uint64_t new_count;

    /* Optional: the insert or update as spokes get it, to save encoding it again. */
    const Record *encoded;
} RowMove;

/* The steps of a move, in their order. Several rows can be moved step by step, so that no row takes a unique value
 * before another has given it up. */
typedef enum {
    MOVE_DELETES = 1,
    MOVE_UPDATES = 2,
    MOVE_INSERTS = 4,
    MOVE_ALL = MOVE_DELETES | MOVE_UPDATES | MOVE_INSERTS,
} MoveSteps;

MUST_CHECK bool row_move_send(Fanout *fanout, const RowMove *move, MoveSteps steps, GError **error);
