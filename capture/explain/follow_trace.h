/* Where one row's givers send it, by asking the source for the rows that it is tied to, and for theirs. Read-only. */
#pragma once

#include "capture/plan/table_resolver.h"

/* A giver's row. */
typedef struct {
    unsigned depth; /* 0 for one that the row itself is tied to */
    bool is_parent;
    const Pb__Table *table;
    Value *row; /* with the values that decide where it goes, and others absent; NULL if there is no such row */
    bool *gets; /* for each spoke */
} AnchorRow;

typedef struct {
    GArray *links;     /* of AnchorRow, each before those of its own givers; of many alike, only the first few */
    bool is_cut_short; /* there were too many to ask about, so more spokes may get the row */
    GPtrArray *texts;
} FollowTrace;

/* Adds to an array of uint32_t the indexes of the columns that the table's rule and kin read. */
void follow_trace_add_columns(GArray *columns, const Pb__Table *table, const CompiledRule *routes);
/* `by_rule` has the spokes for which the table's own rule holds. Sets the flag in `gets` of each that gets the row. */
FollowTrace *follow_trace_read(Database *database, const ResolvedTables *resolved, const Pb__Table *table,
                               const Value *row, SpokeSet by_rule, bool *gets, GError **error);
void follow_trace_free(FollowTrace *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FollowTrace, follow_trace_free)
