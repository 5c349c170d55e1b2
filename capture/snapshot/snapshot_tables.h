/* The tables of one snapshot in capture: which are still to be read, and in which order. No I/O. */
#pragma once

#include "capture/snapshot/table_size.h"

typedef struct {
    uint32_t index; /* in the plan */
    const Pb__Table *table;
    TableSize size;
    bool is_wanted;   /* for its own sake, and not only as an anchor */
    bool is_needed;   /* it is wanted or an anchor of such a table, and is not aborted */
    bool was_busy;    /* in the snapshot before */
    bool is_written;  /* all its records are in the snapshot's trail, or its abort is */
    char *cause;      /* why it is aborted, or NULL */
    GString *records; /* if it was read before its turn */
} SnapshotTable;

typedef struct {
    const Pb__Cut *cut;
    GPtrArray *order;         /* of SnapshotTable; anchors come before their dependent tables */
    SnapshotTable **by_index; /* for each table of the plan; NULL if it is not in the snapshot */
} SnapshotTables;

/* Borrows the cut. */
SnapshotTables *snapshot_tables_new(const Pb__Cut *cut);
void snapshot_tables_free(SnapshotTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotTables, snapshot_tables_free)

/* Takes over the cause. Also aborts the tables that cannot be routed without this one. An anchor that was needed only
 * for them is no longer needed. */
void snapshot_tables_abort(SnapshotTables *tables, SnapshotTable *table, char *cause);
/* The small tables that the application may well truncate before their turn comes, the most likely first. */
GPtrArray *snapshot_tables_to_read_early(const SnapshotTables *tables, uint64_t most_bytes);
/* The estimated rows of the tables that are needed and not written yet. */
uint64_t snapshot_tables_rows_left(const SnapshotTables *tables);
