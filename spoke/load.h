/* Loads the tables in a cut's snapshot.  */
#pragma once

#include "spoke/snapshot_receiver.h"

/* Each table is emptied or created, filled, and made live in one transaction, and the last of those is left open for
 * the caller to commit. If the snapshot breaks off, that is no failure: that transaction is rolled back. Either way
 * the roster has to be read again, since a type that is updated has its other tables await a load.
 *
 * A table that needs another one first is left awaiting. A value that names an object which the target lacks sets
 * `*lacks_objects`, and fails with ERROR_RETRY; a load that finds it set goes as object_name_columns.h says. */
MUST_CHECK bool loader_run(const SnapshotStop *stop, bool *lacks_objects, GError **error);
