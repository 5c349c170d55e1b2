/* Which spoke gets which table of a cut's snapshot. Both are identified by their index in the plan. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"

#include <glib.h>
#include <stdbool.h>

/* The `former` plan for a rule change from `before` to `after`. NULL if no spoke can be sent just the difference. */
Pb__Plan *snapshot_jobs_former_plan(const Pb__Plan *before, const Pb__Plan *after);

/* The spoke whose seed file gets the cut's snapshot, or NULL. No other spoke then gets any of it. */
static inline const char *cut_seeded_spoke(const Pb__Cut *cut)
{
    return cut->n_loads == 1 && cut->loads[0]->is_for_seed ? cut->loads[0]->spoke : NULL;
}

typedef struct {
    bool *spokes; /* whether each spoke gets it; NULL if none does */
    bool *kept;   /* whether the hub keeps the rows for each spoke, to be compared; NULL if for none */
    /* For a rule change; otherwise NULL. */
    const Pb__Table *former;
    uint64_t *former_hashes;
} TableJobs;

typedef struct {
    const Pb__Plan *plan;
    TableJobs *tables;
    bool *is_read;      /* for each table: for a spoke, as an anchor, or to fill the row store */
    bool *is_concerned; /* for each spoke */
    bool *compares;     /* for each spoke: whether any of its rows are kept */
    bool exist;         /* if not, the cut has no snapshot */
} SnapshotJobs;

/* Borrows the cut. */
SnapshotJobs *snapshot_jobs_new(const Pb__Cut *cut);
void snapshot_jobs_free(SnapshotJobs *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotJobs, snapshot_jobs_free)

bool snapshot_jobs_has(const SnapshotJobs *jobs, size_t table, size_t spoke);
bool snapshot_jobs_keeps(const SnapshotJobs *jobs, size_t table, size_t spoke);
/* For a rule change; otherwise 0. */
uint64_t snapshot_jobs_former_hash(const SnapshotJobs *jobs, size_t table, size_t spoke);
