/* Gets a snapshot of the source, and its place in the stream. stream_gate.h says how that place is found.
 *
 * The gate knows only the transactions that it has recorded. An older one may have been streamed and still be
 * invisible, while its commit waits for a standby. So the writers that are open when recording starts are waited for.
 * The stream goes on meanwhile.
 *
 * A table's lock must not delay the other tables, so three kinds of writers are waited for only briefly. One that waits
 * for a lock has not committed, and does no harm. One with an exclusive lock may have, and so may one that is lasting:
 * it has stayed open for some seconds. The tables that these have written or locked are left out of the snapshot.
 *
 * If many snapshots in a row have no place, a temporary slot makes one that has. The stream pauses meanwhile. */
#pragma once

#include "capture/cut/cutter.h"

/* The writers that a snapshot has given up waiting for. Later snapshots do not wait for them again. */
typedef struct {
    uint32_t newest_xid; /* 0 if there are none */
    unsigned timeouts;   /* each doubles the wait for new writers, so that a table that always has some is read too */
} LastingWriters;

/* Starts as zero. */
typedef struct {
    int64_t began_ms;
    int64_t lasting_ms;     /* when the writers that are still open become lasting */
    LastingWriters lasting; /* outlives a reset */
    uint64_t recording;     /* the gate's; 0 until the writers are listed */
    char *writers;          /* those that are still open, or NULL */
    GHashTable *left_out;   /* from a relation's OID to the writer that has locked it; NULL if `writers` is */
    unsigned misses;        /* snapshots in a row that had no place */
    unsigned timeouts;      /* searches that the stream was too far behind for */
    uint64_t awaited_lsn;   /* for the stream to reach, after such a search */
    unsigned slot_tries;
} SnapshotExport;

/* Forgets any earlier tries, and frees what they left. */
void snapshot_export_reset(SnapshotExport *export, const CutterContext *context);
/* Call it often, until it sets `*is_ready`. Until then, it names the oldest writer in capture's report. A rule change
 * waits even for lasting writers, because each table that it leaves out would have to be copied again. */
MUST_CHECK bool snapshot_export_prepare(SnapshotExport *export, const CutterContext *context, bool is_rule_change,
                                        bool *is_ready, GError **error);
/* Has `keeper` begin a transaction whose snapshot belongs after the commits that end at or before `*lsn`. Leaves `*lsn`
 * 0 if that did not work this time. The caller must open the gate again in any case. */
MUST_CHECK bool snapshot_export_enter(SnapshotExport *export, const Cutter *cutter, Database *keeper, uint64_t *lsn,
                                      GError **error);
