/* Asks the hub about the rows that it keeps of one table. Each answer is read as a snapshot is, and so resumes as one.
 * If the hub no longer has the rows, these fail with ERROR_RETRY, and abort the snapshot that the table belongs to. */
#pragma once

#include "plan/row_buckets.h"
#include "spoke/snapshot.h"

/* All borrowed. */
typedef struct {
    const SnapshotContext *context;
    SnapshotReceiver *snapshot; /* whose visitor is running; its `rows` count those that are fetched */
    uint32_t index;
    const Pb__Table *row_format;
} KeptTable;

/* The result has 2^`split_bits` sums for each bucket, and a digest. */
Pb__BucketSums *row_queries_sum(const KeptTable *table, const Pb__RowView *view, const Buckets *buckets,
                                uint32_t split_bits, GError **error);
MUST_CHECK bool row_queries_fetch(const KeptTable *table, const Pb__RowView *view, const Buckets *buckets,
                                  RowVisitor visit, void *context, GError **error);
/* Adds every row to the sink. */
MUST_CHECK bool row_queries_fetch_all(const KeptTable *table, RowSink *sink, GError **error);

/* Reads a record of the kind RECORD_KEPT_ROWS. The result has a digest. */
Pb__KeptRows *kept_rows_read(const Record *record, GError **error);
