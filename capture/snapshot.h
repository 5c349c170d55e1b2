/* Copies the tables that a cut loads into a trail of their own, on a thread of its own. The trail always ends with a
 * record that says whether it is complete, unless it is discarded. */
#pragma once

#include "capture/site.h"
#include "postgres/database.h"
#include "trail/trail.h"

typedef struct Snapshot Snapshot;

/* Copies `cut`. Takes over `database`, which is in a transaction that sees the cut's snapshot; if that could not be
 * had, it is NULL and `failure` says why. Wakes `parent` when it ends. */
Snapshot *snapshot_start(const CaptureSite *site, const Pb__Cut *cut, Database *database, const GError *failure,
                         Latch *parent, GError **error);
/* Aborts it if it has not ended, and so frees its locks. */
void snapshot_free(Snapshot *snapshot);

Trail *snapshot_trail(const Snapshot *snapshot);
bool snapshot_has_ended(const Snapshot *snapshot);
/* Asks through `watcher` whether it has kept someone else's statement waiting for too long. */
MUST_CHECK bool snapshot_is_in_the_way(const Snapshot *snapshot, Database *watcher, bool *in_the_way, GError **error);
