/* Routes the rows of a snapshot. For a load, a spoke gets all its rows, unless they are kept to be compared. For a rule
 * change, it gets only the rows that arrive and leave. One thread. */
#pragma once

#include "routing/output/change_counts.h"
#include "routing/snapshot/row_keeper.h"

typedef struct SnapshotRouter SnapshotRouter;

/* `outputs` has one for each spoke of the plan. The cut, the jobs and the builders must outlive the router. For
 * dependent tables it makes scratch stores, whose paths begin with `directory`. `counts` may be NULL. */
SnapshotRouter *snapshot_router_new(const Pb__Cut *cut, const SnapshotJobs *jobs, const SnapshotOutput *outputs,
                                    const char *directory, ChangeCounts *counts, GError **error);
void snapshot_router_free(SnapshotRouter *router);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotRouter, snapshot_router_free)

/* Fails with ERROR_PROBLEM if the rule cannot be evaluated for a row. */
MUST_CHECK bool snapshot_router_route(SnapshotRouter *router, const BlockHead *head, Cursor records, GError **error);
/* For lack of room: from now on, all rows are sent. */
void snapshot_router_stop_keeping(SnapshotRouter *router);
/* Ends the snapshot early. */
MUST_CHECK bool snapshot_router_send_end(SnapshotRouter *router, const Pb__SnapshotEnd *end, GError **error);

typedef struct {
    uint64_t estimated; /* capture's estimate of the rows in the snapshot */
    uint64_t read;
    uint64_t sent;           /* counts a row once for each spoke */
    const uint64_t *arrived; /* for each spoke of the plan; borrowed from the router */
    bool has_end;
    bool is_complete;
} SnapshotRouterProgress;

SnapshotRouterProgress snapshot_router_progress(const SnapshotRouter *router);
