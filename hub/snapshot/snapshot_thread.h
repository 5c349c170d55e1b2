/* The thread that receives one snapshot from capture, and routes its rows into a spool for each spoke concerned.
 * It outlives a connection to capture. After a failure, the spokes go on past the cut, and get another snapshot. Call
 * these functions on the event loop's thread. */
#pragma once

#include "base/task.h"
#include "config/config.h"
#include "net/connection.h"
#include "routing/output/change_counts.h"
#include "trail/kept_rows.h"
#include "trail/trail.h"

typedef struct SnapshotThread SnapshotThread;

typedef struct {
    const char *source;
    const char *directory; /* for the spools */
    const ConfigTrail *trail;
    Connection *conn;
    Alarm *ended;
    ChangeCounts *counts;
} SnapshotThreadOptions;

/* Copies the cut. The options' strings must outlive the thread. */
SnapshotThread *snapshot_thread_start(const SnapshotThreadOptions *options, const Pb__Cut *cut, GError **error);
/* Discards the spools, unless they are finished. */
void snapshot_thread_free(SnapshotThread *thread);
/* The same, but `pool` waits for the thread in place of the caller. */
void snapshot_thread_abandon(SnapshotThread *thread, TaskPool *pool);

/* Capture's present connection, or NULL. */
void snapshot_thread_set_capture(SnapshotThread *thread, Connection *conn);

/* `spoke` is an index in the cut's plan. Borrowed; NULL if the spoke has no spool. When the disk is nearly full, a
 * spool is discarded if its consumer is away. */
Trail *snapshot_thread_spool(const SnapshotThread *thread, size_t spoke);
/* The same for the rows that are kept for it. */
KeptRows *snapshot_thread_kept_rows(const SnapshotThread *thread, size_t spoke);

typedef struct {
    bool has_ended;
    bool is_complete;   /* it has ended, and every row was routed */
    uint64_t estimated; /* rows in the source's tables */
    uint64_t read;
    uint64_t sent; /* rows that all spokes together will get; an estimate until the thread has ended */
} SnapshotProgress;

SnapshotProgress snapshot_thread_progress(const SnapshotThread *thread);
/* One spoke's part of `sent`. */
uint64_t snapshot_thread_expected_rows(const SnapshotThread *thread, size_t spoke);
