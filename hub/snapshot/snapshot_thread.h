/* The thread that takes a cut's snapshot from capture and deals it into temporary trails for the spokes that it
 * concerns. Nothing here survives a failure: the spokes pass the cut by, and ask for another. For the loop's thread. */
#pragma once

#include "base/task.h"
#include "config/config.h"
#include "net/connection.h"
#include "routing/output/change_counts.h"
#include "trail/trail.h"

typedef struct SnapshotThread SnapshotThread;

typedef struct {
    const char *source;
    const char *directory; /* for the trails */
    const ConfigTrail *trail;
    Connection *conn;
    Alarm *ended;
    ChangeCounts *tally;
} SnapshotThreadOptions;

/* Copies the cut. The options' strings must outlive the relay. */
SnapshotThread *snapshot_thread_start(const SnapshotThreadOptions *options, const Pb__Cut *cut, GError **error);
/* Discards the trails, unless they are finished. */
void snapshot_thread_free(SnapshotThread *relay);
/* The same, without waiting for its thread: `pool` does that. */
void snapshot_thread_abandon(SnapshotThread *relay, TaskPool *pool);

typedef enum {
    RELAY_ROWS,
    RELAY_DIGESTS, /* for a comparison */
    RELAY_TRAILS,
} RelayTrail;

/* For the spoke of this index in the cut's plan. Borrowed; NULL if it has none. Near the disk's floor, the rows of a
 * spoke are discarded once their consumer is set to be away. */
Trail *snapshot_thread_trail(const SnapshotThread *relay, size_t spoke, RelayTrail kind);
/* In rows of the source. */
Pb__LoadProgress snapshot_thread_scan_progress(const SnapshotThread *relay);
bool snapshot_thread_has_ended(const SnapshotThread *relay);
bool snapshot_thread_is_complete(const SnapshotThread *relay);
/* How many rows all spokes together will get: an estimate until it has ended. */
uint64_t snapshot_thread_expected_rows(const SnapshotThread *relay);
