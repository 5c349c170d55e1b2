/* The spoke's side of `verify`: compares the tables in a cut's snapshot with the target's, and repairs them if asked.
 *
 * It takes one table after the other, as in spoke/table_diff.h. */
#pragma once

#include "spoke/snapshot.h"

/* Sends the hub the result, unless the snapshot is interrupted. A table that cannot be compared is named in the result,
 * and is not a failure. Each repaired table is committed, and is live from then on. */
MUST_CHECK bool verify_run(const SnapshotContext *context, const Position *position, GError **error);
