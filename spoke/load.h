/* Copies the tables of a cut's snapshot into the target: the first load, and each later one. */
#pragma once

#include "spoke/snapshot.h"

/* Each table is emptied or created, filled and made live within one transaction. Finished tables are committed along
 * the way, and tables that are live are skipped. The last transaction is left open for
 * the caller to commit. If the snapshot is interrupted, it is rolled back, and that is not a failure. Either way the
 * table states must be read again, because updating a type makes its other tables need a load.
 *
 * A table that capture aborts, or that needs another table first, is left for the next load. If a value names an object
 * that the target lacks, this sets `*lacks_objects` and fails with ERROR_RETRY. The next load passes that on to the
 * driver. */
MUST_CHECK bool load_run(const SnapshotContext *context, const Position *position, bool *lacks_objects, GError **error);
