#include "capture/control.h"

#include "base/clock.h"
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

static bool emit_marks(const Control *control, MarkEmitter *emitter, const GArray *tokens, GError **error)
{
    bool emitted = true;

    for (guint i = 0; emitted && tokens != NULL && i < tokens->len; i++) {
        emitted = mark_emitter_emit(emitter, cutter_plan(control->cutter), g_array_index(tokens, uint64_t, i), error);
    }
    return emitted;
}

static int64_t next_beat_ms(const CutterContext *context, int64_t last_ms)
{
    const int64_t interval_ms = desk_heartbeat_ms(context->desk);

    return interval_ms > 0 ? last_ms + interval_ms : INT64_MAX;
}

static bool beat(const Control *control, MarkEmitter *emitter, int64_t *last_ms, GError **error)
{
    if (clock_ms() < next_beat_ms(control->context, *last_ms)) {
        return true;
    }
    *last_ms = clock_ms();
    return mark_emitter_emit(emitter, cutter_plan(control->cutter), 0, error);
}

bool control_run(void *data, Latch *latch, GError **error)
{
    const Control *control = data;
    const CutterContext *context = control->context;
    g_auto(Gauger) gauger = {.runner = context->runner, .desk = context->desk};
    g_auto(MarkEmitter) emitter = {.database = context->database, .prefix = context->site->mark_prefix};
    int64_t poll_due_ms = 0;
    int64_t gauges_due_ms = 0;
    int64_t last_beat_ms = clock_ms();

    /* A mark must be flushed to be decoded, but need not wait for a standby. */
    if (!database_execute(context->database, "SET synchronous_commit = local", NULL, error)) {
        return false;
    }
    for (;;) {
        g_auto(Requests) requests = desk_collect(context->desk);
        /* A source that is shutting down ends this connection first, and then waits for the stream. */
        if (!database_check_idle(context->database, error)) {
            return false;
        }
        if (clock_ms() >= gauges_due_ms) {
            gauges_due_ms = clock_ms() + GAUGES_MS;
            if (!gauger_report(&gauger, context->slot, context->database, error)) {
                return false;
            }
        }
        if (requests.cut != NULL || requests.are_forgotten) {
            cutter_request(control->cutter, g_steal_pointer(&requests.cut));
        }
        /* Before a mark, so that nobody who waits for it misses a schema change. */
        if (requests.marks != NULL || clock_ms() >= poll_due_ms) {
            const int64_t began_ms = clock_ms();
            if (!cutter_refresh(control->cutter, error)) {
                return false;
            }
            const int64_t rest_ms = (clock_ms() - began_ms) * POLL_FACTOR;
            poll_due_ms = began_ms + CLAMP(rest_ms, SHORTEST_POLL_MS, LONGEST_POLL_MS);
        }
        if (!emit_marks(control, &emitter, requests.marks, error) || !beat(control, &emitter, &last_beat_ms, error) ||
            !cutter_step(control->cutter, error)) {
            return false;
        }
        const int64_t due_ms = MIN(MIN(poll_due_ms, gauges_due_ms), next_beat_ms(context, last_beat_ms));
        /* A query takes the wake-ups that come while it runs, so look once more before sleeping. */
        if (!desk_has_news(context->desk) &&
            !latch_wait(latch, cutter_is_busy(control->cutter) ? BUSY_MS : clock_until(due_ms), error)) {
            return false;
        }
    }
}
