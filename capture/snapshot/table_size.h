/* Estimates the sizes of a snapshot's tables, without scanning them and without waiting for their locks. */
#pragma once

#include "capture/snapshot/snapshot_reader.h"
#include "proto/plan.pb-c.h"

typedef struct {
    const Pb__Table *table;
    uint64_t bytes; /* on the source's disk */
    double analysed_rows;

    /* The leaves that were never analysed, or were empty then. */
    uint64_t other_pages;
    double other_rows_per_page;
    const Pb__Leaf *largest_other;
    uint64_t largest_other_pages;
} TableSize;

/* `sizes` is an array of pointers to TableSize, in which only `table` is set. */
MUST_CHECK bool table_sizes_read(SnapshotReader *reader, const GPtrArray *sizes, GError **error);
/* Counts the rows on a few pages of the largest tables that were never analysed. */
MUST_CHECK bool table_sizes_sample(SnapshotReader *reader, const GPtrArray *sizes, GError **error);

static inline uint64_t table_size_rows(const TableSize *size)
{
    return (uint64_t)(size->analysed_rows + (double)size->other_pages * size->other_rows_per_page);
}
