#include "capture/control.h"

#include "base/clock.h"

#include <inttypes.h>

/* The catalog is polled as often as keeps its cost under one part in POLL_FACTOR. */
enum {
    SHORTEST_POLL_MS = 3000,
    LONGEST_POLL_MS = 60000,
    POLL_FACTOR = 300,
    BUSY_MS = 100
};

/* A mark is a commit of its own: whoever has it has all that was committed before, asynchronously or not. */
static bool emit_marks(const CutterContext *context, const GArray *tokens, GError **error)
{
    for (guint i = 0; tokens != NULL && i < tokens->len; i++) {
        g_autofree char *token = g_strdup_printf("\\x%016" PRIx64, g_array_index(tokens, uint64_t, i));
        if (!database_execute(context->database, "SELECT pg_logical_emit_message(true, $1, $2::bytea)",
                              PARAMETERS(context->site->mark_prefix, token), error)) {
            return false;
        }
    }
    return true;
}

bool control_run(void *data, Latch *latch, GError **error)
{
    const Control *control = data;
    const CutterContext *context = control->context;
    g_auto(Requests) requests = {0};
    int64_t poll_due_ms = 0;

    /* A mark must be flushed to be decoded, but need not wait for a standby. */
    if (!database_execute(context->database, "SET synchronous_commit = local", NULL, error)) {
        return false;
    }
    for (;;) {
        const bool spec_is_new = desk_collect(context->desk, &requests);
        /* A source that is shutting down ends this connection first, and then waits for the stream. */
        if (!database_check_idle(context->database, error)) {
            return false;
        }
        if (requests.cut != NULL || requests.are_forgotten) {
            cutter_request(control->cutter, g_steal_pointer(&requests.cut));
        }
        /* Before a mark, so that nobody who waits for it misses a schema change. */
        if (spec_is_new || requests.marks != NULL || clock_ms() >= poll_due_ms) {
            const int64_t began_ms = clock_ms();
            if (requests.spec != NULL && !cutter_refresh(control->cutter, requests.spec, error)) {
                return false;
            }
            const int64_t rest_ms = (clock_ms() - began_ms) * POLL_FACTOR;
            poll_due_ms = began_ms + CLAMP(rest_ms, SHORTEST_POLL_MS, LONGEST_POLL_MS);
        }
        if (requests.spec != NULL &&
            (!emit_marks(context, requests.marks, error) || !cutter_step(control->cutter, requests.spec, error))) {
            return false;
        }
        /* A query takes the wake-ups that come while it runs, so look once more before sleeping. */
        if (!desk_has_news(context->desk, &requests) &&
            !latch_wait(latch, cutter_is_busy(control->cutter) ? BUSY_MS : clock_until(poll_due_ms), error)) {
            return false;
        }
    }
}
