/* Takes the rows that arrive and leave at a change of rules, in one transaction. */
#pragma once

#include "spoke/snapshot_receiver.h"
#include "target/apply/applier.h"

/* Leaves that transaction open for the caller to commit with the cut's position. If the snapshot breaks off, that is no
 * failure, and the tables concerned await a whole load. If the target refuses a row, it fails with ERROR_RETRY, and the
 * next try finds the snapshot gone. */
MUST_CHECK bool shift_run(const SnapshotStop *stop, Applier *applier, const Position *position, GError **error);
