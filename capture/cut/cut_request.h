/* Answers the hub's request for a cut: for a load, a comparison or a rule change. The cut has a snapshot, unless no
 * spoke needs one. The rules change only at such a cut. */
#pragma once

#include "capture/cut/snapshot_export.h"
#include "capture/snapshot/snapshot.h"

/* Starts zeroed, but for the first three fields. */
typedef struct {
    Cutter *cutter;
    HubRole hub; /* that asks */
    BusyTables *busy;
    Pb__CutRequest *waiting; /* until its cut is queued */
    bool needs_snapshot;     /* false while it may still turn out that it does not */
    SnapshotExport export;
    unsigned failures; /* to take the snapshot */
    int64_t retry_ms;
    Snapshot *snapshot; /* while it is being copied */
} CutRequest;

/* Gives up the earlier request and its snapshot, and takes over `next`. NULL, or one whose snapshot is 0, only cancels.
 */
void cut_request_replace(CutRequest *request, Pb__CutRequest *next);
/* Lets another request place its cut first. The next step begins again. */
void cut_request_postpone(CutRequest *request);
/* While this is true, call cut_request_step() ten times a second. */
bool cut_request_is_busy(const CutRequest *request);
MUST_CHECK bool cut_request_step(CutRequest *request, GError **error);
