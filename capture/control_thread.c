#include "capture/control_thread.h"

#include "base/clock.h"
#include "capture/cut/catalog_poll.h"
#include "capture/cut/cut_request.h"
#include "capture/gauges.h"
#include "capture/mark_emitter.h"

enum {
    BUSY_MS = 100,
    GAUGES_MS = 2000
};

typedef struct {
    Cutter *cutter;
    CutRequest request;
    CutRequest standby_fill;
    GaugeReader gauges;
    MarkEmitter emitter;
    int64_t gauges_due_ms;
    int64_t last_heartbeat_ms;
} ControlState;

static int64_t next_heartbeat_ms(const ControlState *state)
{
    const int64_t interval_ms = hub_requests_heartbeat_ms(state->cutter->context.hub_requests);

    return interval_ms > 0 ? state->last_heartbeat_ms + interval_ms : INT64_MAX;
}

static bool emit_marks(ControlState *state, const GPtrArray *tokens, GError **error)
{
    for (guint i = 0; i < tokens->len; i++) {
        mark_emitter_add(&state->emitter, *(uint64_t *)tokens->pdata[i]);
    }
    if (!mark_emitter_emit(&state->emitter, state->cutter->plan, error)) {
        return false;
    }
    if (clock_ms() < next_heartbeat_ms(state)) {
        return true;
    }
    state->last_heartbeat_ms = clock_ms();
    return mark_emitter_emit_heartbeat(&state->emitter, state->cutter->plan, error);
}

static bool check_source(ControlState *state, GError **error)
{
    const CutterContext *context = &state->cutter->context;

    /* A source that is shutting down ends this connection first, and then waits for the stream. */
    if (!database_check_idle(context->database, error)) {
        return false;
    }
    if (clock_ms() < state->gauges_due_ms) {
        return true;
    }
    state->gauges_due_ms = clock_ms() + GAUGES_MS;
    return gauges_report(&state->gauges, context->slot, context->database, error);
}

/* The standby's fill is copied beside the active hub's snapshot, so neither waits long for the other. But only one cut
 * is placed at a time, and the active hub's goes first. */
static bool step_cut_requests(ControlState *state, GError **error)
{
    Pb__CutRequest *fill = hub_requests_take_fill(state->cutter->context.hub_requests);

    if (fill != NULL) {
        cut_request_replace(&state->standby_fill, fill);
    }
    if (state->request.waiting != NULL) {
        cut_request_postpone(&state->standby_fill);
    }
    return cut_request_step(&state->request, error) &&
           (state->request.waiting != NULL || cut_request_step(&state->standby_fill, error));
}

/* One round. It makes only a few cuts, for which the queue must have room. */
static bool serve_requests(ControlState *state, GError **error)
{
    /* Take the marks first. Any cut that was requested before one of them is then taken too. */
    g_autoptr(GPtrArray) marks = hub_requests_take_marks(state->cutter->context.hub_requests);
    Pb__CutRequest *cut = hub_requests_take_cut(state->cutter->context.hub_requests);
    const bool is_asked = marks->len > 0 || (cut != NULL && cut->snapshot != 0);

    if (cut != NULL) {
        cut_request_replace(&state->request, cut);
    }
    /* Poll before a mark, so that whoever waits for it misses no schema change. Poll before a snapshot, so that it
     * includes the tables that capture still has to prepare. */
    if ((is_asked || clock_ms() >= state->cutter->poll_due_ms) &&
        (!mark_emitter_note_poll(&state->emitter, error) || !catalog_poll(state->cutter, error))) {
        return false;
    }
    return emit_marks(state, marks, error) && step_cut_requests(state, error);
}

static bool wait_for_work(const ControlState *state, Latch *latch, GError **error)
{
    const int64_t due_ms = MIN(MIN(state->cutter->poll_due_ms, state->gauges_due_ms), next_heartbeat_ms(state));
    const bool is_busy = mark_emitter_is_waiting(&state->emitter) || cut_request_is_busy(&state->request) ||
                         cut_request_is_busy(&state->standby_fill);

    /* A query consumes the wake-ups that arrive while it runs, so check once more before sleeping. */
    return hub_requests_are_waiting(state->cutter->context.hub_requests) ||
           latch_wait(latch, is_busy ? BUSY_MS : clock_until(due_ms), error);
}

bool control_run(void *data, Latch *latch, GError **error)
{
    Cutter *cutter = data;
    const CutterContext *context = &cutter->context;
    BusyTables *busy = busy_tables_new(context->runner);
    ControlState state = {cutter,
                          .request = {cutter, HUB_ACTIVE, .busy = busy},
                          .standby_fill = {cutter, HUB_STANDBY, .busy = busy},
                          .gauges = {.runner = context->runner, .hub_requests = context->hub_requests},
                          .emitter = {.database = context->database, .prefix = context->capture->mark_prefix},
                          .last_heartbeat_ms = clock_ms()};

    while (check_source(&state, error) && (cut_queue_has_room(context->cut_queue)
                                               ? serve_requests(&state, error) && wait_for_work(&state, latch, error)
                                               : latch_sleep(latch, BUSY_MS, error))) {
    }
    cut_request_replace(&state.request, NULL);
    cut_request_replace(&state.standby_fill, NULL);
    busy_tables_free(busy);
    mark_emitter_clear(&state.emitter);
    gauge_reader_clear(&state.gauges);
    return false;
}
