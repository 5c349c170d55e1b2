/* Reads the rows of a table on the source, or a sample of them, so that its rule can be tried on each. Each leaf is
 * read by a statement of its own. Memory does not grow with the table. */
#pragma once

#include "capture/plan/table_resolver.h"
#include "routing/snapshot/row_matcher.h"

/* `row` has a value for each column of the table, but only the scan's columns are filled in. It stands for `weight`
 * rows. */
typedef bool (*ScanVisitor)(void *context, const Value *row, double weight, GError **error);

typedef struct {
    const Pb__Table *table;
    const GArray *columns; /* of uint32_t: the indexes of those to read */
    ScanVisitor visit;
    void *context;
    bool may_sample;
    bool has_sampled; /* set by the scan */
} RowScan;

MUST_CHECK bool row_scan_run(Database *database, RowScan *scan, GError **error);

/* Reads all the rows of the table's anchors, and of their anchors, into a temporary file. Sets `*graph` to what
 * row_matcher_new() needs for the table. Leaves it NULL if `table` is NULL or has no anchors. */
MUST_CHECK bool row_scan_anchors(Database *database, const ResolvedTables *resolved, const Pb__Table *table,
                                 LinkGraph **graph, GError **error);
/* Whether each of those tables is so small that a sample would read all of it. */
MUST_CHECK bool row_scan_anchors_are_small(Database *database, const ResolvedTables *resolved, const Pb__Table *table,
                                           bool *are_small, GError **error);
