/* Copies the tables that a cut loads into a trail of their own, on a thread of its own. The trail always ends with a
 * record that says whether it is complete, unless it is discarded. */
#pragma once

#include "capture/common/context.h"
#include "capture/common/lock_watchdog.h"
#include "trail/trail.h"

typedef struct Snapshot Snapshot;

/* The connection that reads a snapshot. Its session is ended as soon as it holds up the application, whichever thread
 * has it and whatever that is doing. */
typedef struct {
    Database *database; /* NULL until it is connected */
    LockWatchdog *watchdog;
    Latch *latch; /* for the thread that copies */
} SnapshotReader;

SnapshotReader *snapshot_reader_new(void);
/* Until the snapshot starts, the connection waits on `latch`. */
MUST_CHECK bool snapshot_reader_connect(SnapshotReader *reader, const CaptureContext *capture, Latch *latch,
                                        GError **error);
/* Closes the connection after `*failure`, which may be NULL. If the lookout caused that, it is replaced with why. */
void snapshot_reader_disconnect(SnapshotReader *reader, GError **failure);
void snapshot_reader_free(SnapshotReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotReader, snapshot_reader_free)

/* Copies `cut`. Takes over `reader`, which is in a transaction that sees the cut's snapshot; if that could not be had,
 * it is not connected and `failure` says why. Wakes `parent` when it ends. */
Snapshot *snapshot_start(const CaptureContext *capture, const Pb__Cut *cut, SnapshotReader *reader,
                         const GError *failure, Latch *parent, GError **error);
/* Aborts it if it has not ended, and so frees its locks. */
void snapshot_free(Snapshot *snapshot);

Trail *snapshot_trail(const Snapshot *snapshot);
bool snapshot_has_ended(const Snapshot *snapshot);
