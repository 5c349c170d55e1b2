/* The two connections of a snapshot. One thread at a time.
 *
 * The reader reads the tables. A watchdog ends its session as soon as it makes the application wait, whatever its
 * thread is doing. The keeper runs that watchdog and holds the snapshot, but no lock on any table. So a new reader can
 * go on in the same snapshot. */
#pragma once

#include "capture/common/context.h"
#include "capture/common/lock_watchdog.h"

typedef struct {
    const CaptureContext *capture;
    Database *keeper;
    Database *database; /* the reader */
    char *name;         /* of the exported snapshot */
    LockWatchdog *watchdog;
    Latch *latch; /* for the thread that copies; cancelled if the watchdog fails */
} SnapshotReader;

SnapshotReader *snapshot_reader_new(const CaptureContext *capture);
void snapshot_reader_free(SnapshotReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotReader, snapshot_reader_free)

/* Opens both connections, which wait on `latch` for now. */
MUST_CHECK bool snapshot_reader_connect(SnapshotReader *reader, Latch *latch, GError **error);
/* Once the keeper is in a transaction: lets the reader see the same snapshot, and starts the watchdog. */
MUST_CHECK bool snapshot_reader_enter(SnapshotReader *reader, GError **error);
/* Replaces the reader, whatever state it is in. The new one waits on the reader's own latch. */
MUST_CHECK bool snapshot_reader_reconnect(SnapshotReader *reader, GError **error);
/* Closes both. If the watchdog has caused `*failure`, replaces that with its reason. `failure` may be NULL. */
void snapshot_reader_disconnect(SnapshotReader *reader, GError **failure);

/* Releases all locks, and recovers from a failed statement or an ended session. Then runs `sql`, in which each lock is
 * waited for at most `lock_timeout_ms`. That limit stays until the next call. */
MUST_CHECK bool snapshot_reader_start_over(SnapshotReader *reader, int64_t lock_timeout_ms, const char *sql,
                                           GError **error);
/* After a failure: whether it came from a lock that was not granted, or from the watchdog. */
bool snapshot_reader_met_lock(const SnapshotReader *reader);
