/* Compares the tables in a cut's snapshot with the target's, and repairs them if the cut is for that.
 *
 * It digests its own rows while the hub digests the source's, and takes rows only if the two differ. */
#pragma once

#include "spoke/snapshot_receiver.h"

/* Sends the hub what it has found, unless the snapshot breaks off. A table that cannot be compared is named there, and
 * is no failure. Each that is repaired is committed, and is live from then on. */
MUST_CHECK bool comparer_run(const SnapshotStop *stop, const Position *position, GError **error);
