/* Copies the tables of a cut's snapshot into a temporary trail, on a thread of its own. Unless that trail is discarded,
 * it ends with a record that says whether it is complete. */
#pragma once

#include "capture/common/context.h"
#include "capture/common/lock_watchdog.h"
#include "trail/trail.h"

typedef struct Snapshot Snapshot;

/* The connection that reads a snapshot. A watchdog ends its session as soon as it makes the application wait, whichever
 * thread is using the connection. */
typedef struct {
    Database *database; /* NULL until it is connected */
    LockWatchdog *watchdog;
    Latch *latch; /* for the thread that copies */
} SnapshotReader;

SnapshotReader *snapshot_reader_new(void);
/* Until the snapshot starts, the connection waits on `latch`. */
MUST_CHECK bool snapshot_reader_connect(SnapshotReader *reader, const CaptureContext *capture, Latch *latch,
                                        GError **error);
/* Closes the connection. If the watchdog has caused `*failure`, replaces that with the watchdog's reason. `failure` may
 * be NULL. */
void snapshot_reader_disconnect(SnapshotReader *reader, GError **failure);
void snapshot_reader_free(SnapshotReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotReader, snapshot_reader_free)

/* Copies `cut`, and takes over `reader`, which is in a transaction that sees the cut's snapshot. If the snapshot could
 * not be taken, `reader` is not connected and `failure` says why. Wakes `parent` when the thread ends. */
Snapshot *snapshot_start(const CaptureContext *capture, const Pb__Cut *cut, SnapshotReader *reader,
                         const GError *failure, Latch *parent, GError **error);
/* Aborts the copying if it has not ended, which releases its locks. */
void snapshot_free(Snapshot *snapshot);

Trail *snapshot_trail(const Snapshot *snapshot);
bool snapshot_has_ended(const Snapshot *snapshot);
