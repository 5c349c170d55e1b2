/* Applies a rule change: inserts the rows that arrive and deletes those that leave, in one transaction. */
#pragma once

#include "spoke/snapshot.h"
#include "target/apply/applier.h"

/* Leaves the transaction open, for the caller to commit with the cut's position. If the snapshot is interrupted, the
 * tables need a whole load, and that is not a failure. The same goes for one table that capture aborts. If the target
 * refuses a row, this fails, and the snapshot is given up. For the next try, that counts as an interruption. */
MUST_CHECK bool rule_change_run(const SnapshotContext *context, Applier *applier, const Position *position,
                                GError **error);
