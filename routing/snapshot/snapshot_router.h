/* Deals a snapshot's rows out to the spokes that take them: for a load or a comparison each spoke's subset, and for a
 * shift only the rows that arrive and leave. One thread. */
#pragma once

#include "routing/output/change_counts.h"
#include "routing/snapshot/snapshot_jobs.h"
#include "trail/block_builder.h"

typedef struct SnapshotRouter SnapshotRouter;

/* Where a spoke's share goes. */
typedef struct {
    BlockBuilder *rows;    /* NULL unless the errands concern it */
    BlockBuilder *digests; /* of each table's rows, for a comparison; otherwise NULL */
} SnapshotOutput;

/* `hands` has one for each spoke of the plan. The cut, its errands and the packers must outlive the dealer. If the
 * snapshot has tables with givers, it makes scratch stores whose paths begin with `directory`. `tally` may be NULL. */
SnapshotRouter *snapshot_router_new(const Pb__Cut *cut, const SnapshotJobs *jobs, const SnapshotOutput *outputs,
                                    const char *directory, ChangeCounts *counts, GError **error);
void snapshot_router_free(SnapshotRouter *router);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotRouter, snapshot_router_free)

/* Fails with ERROR_PROBLEM for a row that cannot be judged. */
MUST_CHECK bool snapshot_router_route(SnapshotRouter *router, const BlockHead *head, Cursor records, GError **error);
/* Between blocks: ends the spoke's digests early, so that it takes the rest as rows. */
MUST_CHECK bool snapshot_router_end_digests(SnapshotRouter *router, size_t spoke, GError **error);
/* Ends the snapshot early. */
MUST_CHECK bool snapshot_router_send_end(SnapshotRouter *router, const Pb__SnapshotEnd *end, GError **error);

typedef struct {
    uint64_t estimated; /* rows in the snapshot, as capture has it */
    uint64_t read;
    uint64_t sent; /* counts a row once for each spoke */
    bool has_end;
    bool is_complete;
} SnapshotRouterProgress;

SnapshotRouterProgress snapshot_router_progress(const SnapshotRouter *router);
