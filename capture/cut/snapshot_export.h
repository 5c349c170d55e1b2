/* Gets a snapshot of the source that equals the log at a known position. Only a new replication slot gives such a pair.
 *
 * The stream pauses while that slot is made, and making it waits for every open writer. So those are waited for first,
 * and each try has a deadline. */
#pragma once

#include "capture/cut/cutter.h"

typedef struct {
    int64_t began_ms;
    unsigned tries;
    char *writers; /* the transactions that it waits for */
} SnapshotExport;

/* Forgets any earlier tries, and frees what they left. */
void snapshot_export_reset(SnapshotExport *export, const CutterContext *context);
/* Sets `*have_ended` once the transactions that were writing at the first call have ended. Until then, it names the
 * oldest in capture's report. */
MUST_CHECK bool snapshot_export_check_writers(SnapshotExport *export, const CutterContext *context, bool *have_ended,
                                              GError **error);
/* Has `reader` begin a transaction whose snapshot equals the log at `*lsn`. Closes the cut queue, and the caller must
 * open it again, also after a failure. */
MUST_CHECK bool snapshot_export_enter(SnapshotExport *export, const CutterContext *context, Database *reader,
                                      uint64_t *lsn, GError **error);
