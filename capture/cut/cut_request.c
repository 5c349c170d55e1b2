#include "capture/cut/cut_request.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/cut/catalog_poll.h"
#include "capture/plan/computed_values.h"
#include "plan/generated_columns.h"
#include "proto/message.h"
#include "routing/snapshot/snapshot_jobs.h"

enum {
    FIRST_RETRY_MS = 100,
    LONGEST_RETRY_MS = 5000
};

void cut_request_replace(CutRequest *request, Pb__CutRequest *next)
{
    g_clear_pointer(&request->snapshot, snapshot_free);
    message_free(request->waiting);
    if (next != NULL && next->snapshot == 0) {
        g_clear_pointer(&next, message_free);
    }
    request->waiting = next;
    request->failures = 0;
    request->retry_ms = 0;
    request->needs_snapshot = next != NULL && next->spec == NULL;
    snapshot_export_reset(&request->export, &request->cutter->context);
}

void cut_request_postpone(CutRequest *request)
{
    if (request->export.recording != 0) {
        snapshot_export_reset(&request->export, &request->cutter->context);
    }
}

bool cut_request_is_busy(const CutRequest *request)
{
    return request->waiting != NULL || request->snapshot != NULL || busy_tables_are_waiting(request->busy);
}

/* Takes over the plan and the reader. After a `failure` there is still a cut, whose snapshot tells the spokes why. */
static bool answer_with_snapshot(CutRequest *request, Pb__Plan *plan, SnapshotReader *reader, uint64_t lsn,
                                 const GError *failure, GError **error)
{
    const CutterContext *context = &request->cutter->context;
    g_autoptr(Pb__CutRequest) asked = g_steal_pointer(&request->waiting);
    g_autoptr(SnapshotReader) unused = reader;
    g_autoptr(Pb__Plan) former = asked->spec != NULL ? snapshot_jobs_former_plan(request->cutter->plan, plan) : NULL;
    g_autoptr(Pb__Cut) cut = cutter_make_cut(request->cutter, plan, error);

    if (cut == NULL) {
        return false;
    }
    cut->snapshot = asked->snapshot;
    cut->purpose = asked->purpose;
    cut->former = g_steal_pointer(&former);
    cut->n_loads = asked->n_loads;
    cut->loads = g_steal_pointer(&asked->loads);
    asked->n_loads = 0;
    g_autoptr(SnapshotJobs) jobs = snapshot_jobs_new(cut);
    if (jobs->exist) {
        g_autoptr(Pb__Cut) whole = cut_with_appended(cut);
        const bool is_for_both = cut->purpose == PB__PURPOSE__ROW_STORE_FILL && request->hub == HUB_ACTIVE &&
                                 hub_requests_has_standby(context->hub_requests);
        const SnapshotInput input = {g_steal_pointer(&unused), failure, request->export.left_out, request->busy,
                                     is_for_both};
        request->snapshot =
            snapshot_start(context->capture, whole, &input, hub_requests_latch(context->hub_requests), error);
        if (request->snapshot == NULL) {
            return false;
        }
        hub_requests_offer_snapshot(context->hub_requests, request->hub, cut->snapshot,
                                    snapshot_trail(request->snapshot));
        if (snapshot_second_trail(request->snapshot) != NULL) {
            hub_requests_offer_snapshot(context->hub_requests, HUB_STANDBY, cut->snapshot,
                                        snapshot_second_trail(request->snapshot));
        }
    }
    cutter_queue(request->cutter, g_steal_pointer(&cut), lsn, failure == NULL ? UINT64_MAX : 0);
    return true;
}

/* Takes over the plan. */
static bool answer_without_snapshot(CutRequest *request, Pb__Plan *plan, GError **error)
{
    g_autoptr(Pb__CutRequest) asked = g_steal_pointer(&request->waiting);

    return cutter_cut_now(request->cutter, plan, asked->snapshot, error);
}

/* If no row changes its spokes under the new spec, there is no need for a snapshot, nor to wait for writers. */
static bool try_without_snapshot(CutRequest *request, GError **error)
{
    Cutter *cutter = request->cutter;
    g_autoptr(Pb__Plan) plan = catalog_poll(cutter, error) ? catalog_poll_read_plan(cutter, cutter->context.database,
                                                                                    request->waiting->spec, error)
                                                           : NULL;
    g_autoptr(Pb__Plan) former = plan != NULL ? snapshot_jobs_former_plan(cutter->plan, plan) : NULL;

    request->needs_snapshot = former != NULL;
    return plan != NULL && (former != NULL || answer_without_snapshot(request, g_steal_pointer(&plan), error));
}

/* A rule change takes effect even so. Its tables then need to be copied again, and that load reports the failure. */
static bool answer_after_failure(CutRequest *request, const GError *failure, GError **error)
{
    Cutter *cutter = request->cutter;

    if (request->waiting->spec == NULL) {
        return answer_with_snapshot(request, message_copy(cutter->plan), snapshot_reader_new(cutter->context.capture),
                                    0, failure, error);
    }
    Pb__Plan *plan = catalog_poll_read_plan(cutter, cutter->context.database, request->waiting->spec, error);
    return plan != NULL && answer_without_snapshot(request, plan, error);
}

/* NULL without an error if the snapshot has no place in the stream. */
static Pb__Plan *read_plan_in_snapshot(CutRequest *request, SnapshotReader *reader, uint64_t *lsn, GError **error)
{
    const CutterContext *context = &request->cutter->context;
    const Pb__Spec *spec = request->waiting->spec != NULL ? request->waiting->spec : cutter_spec(request->cutter);

    if (!snapshot_reader_connect(reader, context->database->latch, error) ||
        !snapshot_export_enter(&request->export, request->cutter, reader->keeper, lsn, error) || *lsn == 0 ||
        !snapshot_reader_enter(reader, error)) {
        return NULL;
    }
    g_autoptr(Pb__Plan) plan = catalog_poll_read_plan(request->cutter, reader->database, spec, error);
    return plan != NULL && computed_values_choose_appended(reader->database, plan, request->waiting->purpose, error)
               ? g_steal_pointer(&plan)
               : NULL;
}

static bool try_with_snapshot(CutRequest *request, GError **error)
{
    const CutterContext *context = &request->cutter->context;
    g_autoptr(GError) failure = NULL;
    g_autoptr(SnapshotReader) reader = snapshot_reader_new(context->capture);
    uint64_t lsn = 0;
    Pb__Plan *plan = read_plan_in_snapshot(request, reader, &lsn, &failure);
    bool ok = true;

    if (plan != NULL) {
        ok = answer_with_snapshot(request, plan, g_steal_pointer(&reader), lsn, NULL, error);
    } else if (failure != NULL) {
        snapshot_reader_disconnect(reader, &failure);
        if (!error_is(failure, ERROR_RETRY)) {
            ok = answer_after_failure(request, failure, error);
        } else {
            log_error(context->capture->who, "will try a load again", failure);
            request->retry_ms = clock_ms() + clock_backoff(request->failures++, FIRST_RETRY_MS, LONGEST_RETRY_MS);
        }
    }
    stream_gate_open(cut_queue_gate(context->cut_queue));
    if (request->waiting == NULL) {
        snapshot_export_reset(&request->export, context);
    }
    return ok;
}

bool cut_request_step(CutRequest *request, GError **error)
{
    bool is_ready = false;

    if (request->snapshot != NULL && snapshot_has_ended(request->snapshot)) {
        g_clear_pointer(&request->snapshot, snapshot_free);
    }
    if (request->snapshot == NULL && request->hub == HUB_ACTIVE) {
        busy_tables_review(request->busy);
    }
    if (request->waiting != NULL && !request->needs_snapshot && !try_without_snapshot(request, error)) {
        return false;
    }
    return request->waiting == NULL ||
           (snapshot_export_prepare(&request->export, &request->cutter->context, request->waiting->spec != NULL,
                                    &is_ready, error) &&
            (!is_ready || clock_ms() < request->retry_ms || try_with_snapshot(request, error)));
}
