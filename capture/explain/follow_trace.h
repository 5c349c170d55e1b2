/* Finds where a row's anchors send it. It asks the source for the rows that it is linked to, and for theirs.
 * Read-only. */
#pragma once

#include "capture/explain/given_row.h"
#include "capture/plan/table_resolver.h"

/* A row of an anchor table. */
typedef struct {
    unsigned depth; /* 0 if the explained row itself is linked to it */
    bool is_parent;
    const Pb__Table *table;
    Value *row; /* has only the values that decide where it goes; NULL if there is no such row */
    bool *gets; /* for each spoke */
} AnchorRow;

typedef struct {
    GArray *links;     /* of AnchorRow, each before its own anchors; of many similar rows, only the first few */
    bool is_cut_short; /* there were too many to ask about, so more spokes may get the row */
    bool *gets;        /* for each spoke, whether it gets the explained row */
} FollowTrace;

/* Adds the indexes of the columns that the table's rule and links read to an array of uint32_t. */
void follow_trace_add_columns(GArray *columns, const Pb__Table *table, const CompiledRule *rule);
/* `by_rule` has the spokes for which the table's own rule holds. The caller frees the trace's arrays,
 * after a failure too. The values of the anchor rows are added to the texts of `row`. */
MUST_CHECK bool follow_trace_read(FollowTrace *trace, Database *database, const ResolvedTables *resolved,
                                  const GivenRow *row, SpokeSet by_rule, GError **error);
