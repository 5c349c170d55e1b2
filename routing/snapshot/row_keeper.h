/* The part of a snapshot's router that keeps the rows of tables that spokes compare. Such a spoke gets the table's
 * definition, and then a digest in place of the rows. */
#pragma once

#include "routing/output/fanout.h"
#include "routing/snapshot/snapshot_jobs.h"
#include "trail/kept_rows.h"

typedef struct RowKeeper RowKeeper;

/* Where one spoke's rows go. */
typedef struct {
    BlockBuilder *rows; /* NULL if the spoke gets nothing of the snapshot */
    KeptRows *kept;     /* NULL if it compares no table */
} SnapshotOutput;

/* Takes references to the kept rows, and borrows the rest. `outputs` has one for each spoke. */
RowKeeper *row_keeper_new(const Pb__Cut *cut, const SnapshotJobs *jobs, const SnapshotOutput *outputs, Fanout *fanout);
void row_keeper_free(RowKeeper *keeper);

void row_keeper_begin_table(RowKeeper *keeper, uint32_t table);
/* Keeps the row for those of `spokes` that compare its table, and returns the others. The result may borrow `room`,
 * which may be the array of `spokes`. */
SpokeSet row_keeper_add(RowKeeper *keeper, SpokeSet spokes, const Record *row, uint32_t *room);
/* Sends the digests, unless the table was aborted. Does nothing between tables. */
MUST_CHECK bool row_keeper_end_table(RowKeeper *keeper, bool is_whole, GError **error);
/* After a transaction: lets the spokes begin with a large table, because no rows follow that would fill a block. */
MUST_CHECK bool row_keeper_flush(RowKeeper *keeper, GError **error);

/* No further row is kept. */
void row_keeper_stop(RowKeeper *keeper);
/* Call before each row. After a stop, it tells the spokes that the rest of the table is sent. */
MUST_CHECK bool row_keeper_check_room(RowKeeper *keeper, GError **error);
