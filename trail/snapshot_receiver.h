/* Reads a snapshot from another process to its end. Blocks the calling thread. */
#pragma once

#include "trail/snapshot_stream.h"

/* The caller sets `visit` and `context`. The rest starts as zero. */
typedef struct {
    RecordVisitor visit; /* gets each record except BEGIN and SNAPSHOT_END; may be NULL */
    void *context;
    void (*on_connection)(void *context, Connection *conn); /* as in SnapshotStreamOptions; only a spoke calls it */
    bool has_enough;                                        /* the visitor sets it to skip the rest */

    /* If an earlier reading has shown that the snapshot breaks off: why, and in which table. Otherwise NULL. */
    GError *coming_break;
    uint32_t broken_table;

    uint64_t rows;        /* inserts and deletes so far */
    Pb__SnapshotEnd *end; /* NULL until the last record has come */
    GError *cause;        /* why the snapshot is incomplete, or NULL */
} SnapshotReceiver;

void snapshot_receiver_clear(SnapshotReceiver *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotReceiver, snapshot_receiver_clear)

/* Called after the visitor has seen a block. `records` is the block's content, decompressed. */
typedef bool (*SnapshotBlockHandler)(void *context, const Block *block, Cursor records, GError **error);

/* Fails only if a callback fails or a record is malformed. An incomplete snapshot is not a failure: see `cause`. */
MUST_CHECK bool snapshot_receiver_run(SnapshotReceiver *snapshot, SnapshotStream *stream, SnapshotBlockHandler on_block,
                                      void *context, GError **error);

/* For a visitor, which must then fail. The snapshot ends as if its sender had aborted it, and that is no failure. */
void snapshot_receiver_abort(SnapshotReceiver *snapshot, const GError *cause);

/* Whether no further block will be read. */
bool snapshot_receiver_is_done(const SnapshotReceiver *snapshot);
/* COMPLETE also if the visitor had enough. ABORTED also if the connection was lost or the latch cancelled. */
Pb__SnapshotEnd__Outcome snapshot_receiver_outcome(const SnapshotReceiver *snapshot);
