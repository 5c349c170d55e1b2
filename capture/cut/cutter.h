/* Makes the cuts: one whenever the catalog changes the plan, and one for each that the hub asks for, with a snapshot
 * unless no spoke needs any. The rules change only at the latter.
 * It lives on the control thread, so that cuts reach the gate in the order in which the catalog was read. */
#pragma once

#include "capture/common/hub_requests.h"
#include "capture/common/slot.h"
#include "capture/cut/cut_queue.h"
#include "net/agent_runner.h"

typedef struct Cutter Cutter;

/* All borrowed. */
typedef struct {
    const CaptureContext *capture;
    Runner *runner;
    HubRequests *hub_requests;
    CutQueue *cut_queue;
    Database *database;
    const ReplicationSlot *slot;
    Pb__Origin *origin;
    bool slot_is_as_prepared;
} CutterContext;

/* `last` is the trail's last cut, or NULL in a new epoch. If the source has changed timeline since, cuts at once.
 * Copies the spec that is in force. */
Cutter *cutter_new(const CutterContext *context, const Pb__Cut *last, const Pb__Spec *spec);
void cutter_free(Cutter *cutter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cutter, cutter_free)

/* Reads the catalog, and cuts if the plan has changed. */
MUST_CHECK bool cutter_refresh(Cutter *cutter, GError **error);
/* The last that it has read, or NULL. */
const Pb__Plan *cutter_plan(const Cutter *cutter);

/* Takes over the request, which may be NULL, and gives up any earlier load. */
void cutter_request(Cutter *cutter, Pb__CutRequest *request);
/* Whether a load is waiting or being copied; if so, call cutter_step() ten times a second. */
bool cutter_is_busy(const Cutter *cutter);
MUST_CHECK bool cutter_step(Cutter *cutter, GError **error);
