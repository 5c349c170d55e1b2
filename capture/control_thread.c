#include "capture/control_thread.h"

#include "base/clock.h"
#include "capture/cut/catalog_poll.h"
#include "capture/cut/cut_request.h"
#include "capture/gauges.h"
#include "capture/mark_emitter.h"

/* The catalog is polled as often as keeps its cost under one part in POLL_FACTOR. */
enum {
    SHORTEST_POLL_MS = 3000,
    LONGEST_POLL_MS = 60000,
    POLL_FACTOR = 300,
    BUSY_MS = 100,
    GAUGES_MS = 2000
};

typedef struct {
    const CutterContext *context;
    Cutter *cutter;
    CutRequest request;
    Gauger gauger;
    MarkEmitter emitter;
    int64_t poll_due_ms;
    int64_t gauges_due_ms;
    int64_t last_beat_ms;
} ControlState;

static bool emit_marks(ControlState *state, const GArray *tokens, GError **error)
{
    bool emitted = true;

    for (guint i = 0; emitted && i < tokens->len; i++) {
        emitted = mark_emitter_emit(&state->emitter, state->cutter->plan, g_array_index(tokens, uint64_t, i), error);
    }
    return emitted;
}

static int64_t next_beat_ms(const ControlState *state)
{
    const int64_t interval_ms = hub_requests_heartbeat_ms(state->context->hub_requests);

    return interval_ms > 0 ? state->last_beat_ms + interval_ms : INT64_MAX;
}

static bool beat(ControlState *state, GError **error)
{
    if (clock_ms() < next_beat_ms(state)) {
        return true;
    }
    state->last_beat_ms = clock_ms();
    return mark_emitter_emit(&state->emitter, state->cutter->plan, 0, error);
}

static bool watch_source(ControlState *state, GError **error)
{
    const CutterContext *context = state->context;

    /* A source that is shutting down ends this connection first, and then waits for the stream. */
    if (!database_check_idle(context->database, error)) {
        return false;
    }
    if (clock_ms() < state->gauges_due_ms) {
        return true;
    }
    state->gauges_due_ms = clock_ms() + GAUGES_MS;
    return gauger_report(&state->gauger, context->slot, context->database, error);
}

/* Makes a few cuts at most. */
static bool serve_requests(ControlState *state, GError **error)
{
    /* The marks first: a cut that was asked for before one of them is then taken too. */
    g_autoptr(GArray) marks = hub_requests_take_marks(state->context->hub_requests);
    Pb__CutRequest *cut = hub_requests_take_cut(state->context->hub_requests);
    const bool is_asked = marks->len > 0 || (cut != NULL && cut->snapshot != 0);

    if (cut != NULL) {
        cut_request_replace(&state->request, cut);
    }
    /* Before a mark, so that nobody who waits for it misses a schema change. Before a snapshot, so that it does not
     * leave out a table that only has to be prepared. */
    if (is_asked || clock_ms() >= state->poll_due_ms) {
        const int64_t began_ms = clock_ms();
        if (!catalog_poll(state->cutter, error)) {
            return false;
        }
        const int64_t rest_ms = (clock_ms() - began_ms) * POLL_FACTOR;
        state->poll_due_ms = began_ms + CLAMP(rest_ms, SHORTEST_POLL_MS, LONGEST_POLL_MS);
    }
    return emit_marks(state, marks, error) && beat(state, error) && cut_request_step(&state->request, error);
}

static bool rest(const ControlState *state, Latch *latch, GError **error)
{
    const int64_t due_ms = MIN(MIN(state->poll_due_ms, state->gauges_due_ms), next_beat_ms(state));

    /* A query takes the wake-ups that come while it runs, so look once more before sleeping. */
    return hub_requests_are_waiting(state->context->hub_requests) ||
           latch_wait(latch, cut_request_is_busy(&state->request) ? BUSY_MS : clock_until(due_ms), error);
}

bool control_run(void *data, Latch *latch, GError **error)
{
    const Control *control = data;
    const CutterContext *context = control->context;
    ControlState state = {context,
                          control->cutter,
                          .request = {.cutter = control->cutter},
                          .gauger = {.runner = context->runner, .hub_requests = context->hub_requests},
                          .emitter = {.database = context->database, .prefix = context->capture->mark_prefix},
                          .last_beat_ms = clock_ms()};

    while (watch_source(&state, error) &&
           (cut_queue_has_room(context->cut_queue) ? serve_requests(&state, error) && rest(&state, latch, error)
                                                   : latch_sleep(latch, BUSY_MS, error))) {
    }
    cut_request_replace(&state.request, NULL);
    mark_emitter_clear(&state.emitter);
    gauger_clear(&state.gauger);
    return false;
}
