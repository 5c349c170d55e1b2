/* Which spoke gets which table of a cut's snapshot. Both are identified by their index in the plan. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"

#include <glib.h>
#include <stdbool.h>

/* The `former` plan for a rule change from `before` to `after`. NULL if no spoke can be sent just the difference. */
Pb__Plan *snapshot_jobs_former_plan(const Pb__Plan *before, const Pb__Plan *after);

typedef struct SnapshotJobs SnapshotJobs;

/* Borrows the cut. */
SnapshotJobs *snapshot_jobs_new(const Pb__Cut *cut);
void snapshot_jobs_free(SnapshotJobs *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotJobs, snapshot_jobs_free)

bool snapshot_jobs_has(const SnapshotJobs *jobs, size_t table, size_t spoke);
/* For each table, whether the snapshot reads it: for a spoke, as an anchor, or to fill the row store. */
const bool *snapshot_jobs_reads(const SnapshotJobs *jobs);
bool snapshot_jobs_concern_spoke(const SnapshotJobs *jobs, size_t spoke);
/* If not, the cut has no snapshot. */
bool snapshot_jobs_exist(const SnapshotJobs *jobs);

/* For a rule change; otherwise NULL and 0. */
const Pb__Table *snapshot_jobs_former_table(const SnapshotJobs *jobs, size_t table);
uint64_t snapshot_jobs_former_hash(const SnapshotJobs *jobs, size_t table, size_t spoke);
