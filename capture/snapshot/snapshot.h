/* Copies the tables of a cut's snapshot into a temporary trail, on a thread of its own. A table that is busy is
 * aborted, and the rest go on. Unless that trail is discarded, it ends with a record that says whether it is complete.
 */
#pragma once

#include "capture/snapshot/busy_tables.h"
#include "capture/snapshot/snapshot_reader.h"
#include "proto/plan.pb-c.h"
#include "trail/trail.h"

typedef struct Snapshot Snapshot;

/* What a snapshot is read from. */
typedef struct {
    SnapshotReader *reader; /* it has entered the cut's snapshot, unless there is a failure */
    const GError *failure;  /* why the snapshot could not be taken, or NULL */
    GHashTable *left_out;   /* as in SnapshotExport; may be NULL */
    BusyTables *busy;       /* must outlive the snapshot */
    bool is_for_both_hubs;
} SnapshotInput;

/* Copies `cut`, and takes over the reader. Wakes `parent` when the thread ends. */
Snapshot *snapshot_start(const CaptureContext *capture, const Pb__Cut *cut, const SnapshotInput *input, Latch *parent,
                         GError **error);
/* Aborts the copying if it has not ended, which releases its locks. */
void snapshot_free(Snapshot *snapshot);

Trail *snapshot_trail(const Snapshot *snapshot);
/* The same blocks for the standby, or NULL. It never delays the snapshot: it is discarded if it cannot be written. */
Trail *snapshot_second_trail(const Snapshot *snapshot);
bool snapshot_has_ended(const Snapshot *snapshot);
