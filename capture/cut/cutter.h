/* Turns plans into cuts, and queues them for the stream. Only the control thread uses it, so the cuts reach the queue
 * in the order in which the catalog was read. */
#pragma once

#include "capture/common/hub_requests.h"
#include "capture/common/slot.h"
#include "capture/cut/cut_queue.h"
#include "capture/ddl/current_plan.h"
#include "net/agent_runner.h"

/* All borrowed. */
typedef struct {
    const CaptureContext *capture;
    Runner *runner;
    HubRequests *hub_requests;
    CutQueue *cut_queue;
    CurrentPlan *current_plan;
    Database *database;
    const ReplicationSlot *slot;
    Pb__Origin *origin;
    bool slot_is_as_prepared;
} CutterContext;

typedef struct {
    CutterContext context;
    Pb__Spec *first_spec; /* in force until a plan has one */
    /* What the catalog is compared with: a copy of the current plan, or of the last cut's while that is still queued.
     * NULL before an epoch's first cut. */
    Pb__Plan *plan;
    uint64_t cuts_queued;
    uint64_t read_lsn;   /* where the log stood before the catalog was last read */
    int64_t poll_due_ms; /* when the catalog is to be polled next */
} Cutter;

/* Call it before the stream's thread uses the current plan. Queues a cut if the source has changed its timeline since
 * the last cut. Copies the spec that is in force. */
Cutter *cutter_new(const CutterContext *context, const Pb__Spec *spec);
void cutter_free(Cutter *cutter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cutter, cutter_free)

const Pb__Spec *cutter_spec(const Cutter *cutter);
/* Brings its plan up to date with the table changes that the stream has read. */
void cutter_update_plan(Cutter *cutter);

/* These take over the plan, which becomes the cutter's. */

/* The caller must pass the cut to cutter_queue(). */
Pb__Cut *cutter_make_cut(Cutter *cutter, Pb__Plan *plan, GError **error);
/* Queues a cut without a snapshot, at the present end of the log. `name` is the one that the hub asked for, or 0. */
MUST_CHECK bool cutter_cut_now(Cutter *cutter, Pb__Plan *plan, uint64_t name, GError **error);

/* As cut_queue_add(). */
void cutter_queue(Cutter *cutter, Pb__Cut *cut, uint64_t lsn, uint64_t read_lsn);
/* Commits a transaction that changes nothing, but flushes the log and appears in the stream. */
MUST_CHECK bool cutter_commit_message(const Cutter *cutter, GError **error);
MUST_CHECK bool cutter_read_flush_lsn(const Cutter *cutter, uint64_t *lsn, GError **error);
