#include "spoke/apply_loop.h"

#include "base/clock.h"
#include "base/log.h"
#include "net/replies.h"
#include "plan/partial_cut.h"
#include "plan/table.h"
#include "proto/message.h"
#include "spoke/apply_state.h"
#include "spoke/cycle_check.h"
#include "spoke/discard_retry.h"
#include "spoke/origin_check.h"
#include "target/postgres/ddl/object_name_columns.h"
#include "target/postgres/ddl/replica_identity.h"

enum {
    LINGER_MS = 1000, /* how long a batch may grow, on what is there or is known to be coming */
    IDLE_MS = 1000,
    LOOK_MS = 5, /* at a crew that is busy */
};

static bool admit_cut(const ApplyState *state, Pb__Cut *cut, GError **error)
{
    const ApplyContext *context = &state->context;

    return provenance_check(state->target, context->hub, cut, error) &&
           loops_check(state->target, context->runner, context->conn, cut, error);
}

static bool take_block(ApplyState *state, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const bool has_gap = head->through.epoch != state->current.epoch || head->after > state->current.sequence;
    g_autoptr(Pb__Cut) cut = head->is_cut && cut_advance(&state->last_cut, block_cut(block, error), error)
                                 ? message_copy(state->last_cut)
                                 : NULL;

    if ((head->is_cut && cut == NULL) || ((has_gap || head->is_cut) && !apply_commit(state, error)) ||
        (cut != NULL && !admit_cut(state, cut, error)) || (has_gap && !apply_bridge_gap(state, head, error)) ||
        !apply_confirm_history(state, head->after, head->after_time_us, error)) {
        return false;
    }
    if (cut != NULL) {
        return apply_take_cut(state, cut, &head->through, error);
    }
    return state->states != NULL ? block_visit(block, state->decompressor, apply_take_record, state, error)
                                 : error_set(error, ERROR_CORRUPT, "the trail has changes before its first cut");
}

/* How long to wait for the next block before committing what has been taken. */
static int64_t patience_ms(const ApplyState *state, const BlockHead *last)
{
    if (state->first_taken == 0 || last->open) {
        return apply_has_lots(state) ? LOOK_MS : IDLE_MS;
    }
    return last->more_follows ? clock_until(state->first_taken_ms + LINGER_MS) : 0;
}

/* Between transactions. */
static bool take_retrial(ApplyState *state, GError **error)
{
    g_autoptr(Pb__AgentRequest) inquiry =
        state->states != NULL ? g_async_queue_try_pop(state->context.requests->retrials) : NULL;
    Pb__Reply reply = PB__REPLY__INIT;
    g_autoptr(GError) failure = NULL;

    if (inquiry == NULL) {
        return true;
    }
    /* The operator may just have altered a table. */
    const bool sound = apply_join(state, &failure) && apply_read_roster(state, state->states->cut, &failure) &&
                       discard_retry_run(state->states, state->applier, state->discarder, inquiry, &reply, &failure);
    reply_send_last(state->context.conn, inquiry, reply, failure);
    /* A retry never stops a spoke. */
    return sound || error_adopt(error, ERROR_RETRY, &failure);
}

/* Returns true after a huge row, since libpq gives back its buffers only when a connection is closed. */
static bool follow(ApplyState *state, GError **error)
{
    BlockHead last = {0};

    for (;;) {
        const Block *block = NULL;
        if (!trail_receiver_next(state->receiver, patience_ms(state, &last), &block, error) ||
            (block != NULL && !take_block(state, block, error))) {
            return false;
        }
        last = block != NULL ? block->head : last;
        state->had_huge_row |= block != NULL && block_has_huge_row(block);
        if (!apply_look(state, error)) {
            return false;
        }
        if (block == NULL && state->first_taken == 0 && !database_check_idle(state->target->database, error)) {
            return false;
        }
        if (!last.open &&
            (applier_was_full(state->applier) || block == NULL || clock_ms() - state->first_taken_ms >= LINGER_MS) &&
            !apply_pass_on(state, true, error)) {
            return false;
        }
        if (!last.open && state->first_taken == 0 && !take_retrial(state, error)) {
            return false;
        }
        if (state->had_huge_row && !last.open && state->first_taken == 0) {
            return apply_join(state, error);
        }
    }
}

/* Zero unless the statement that failed was for a single change. */
static StatementTag failed_change(const ApplyState *state)
{
    const StatementTag tag = pipeline_failed_tag(state->target->pipeline);

    return tag.sequence <= state->current.sequence ? tag : (StatementTag){0};
}

static FailurePoint standstill_of(const ApplyState *state)
{
    const uint64_t sequence = failed_change(state).sequence;

    return (FailurePoint){state->target->position.sequence, state->first_taken, state->current.sequence,
                          sequence != 0 ? sequence : state->blamed, sequence != 0 || state->is_refused};
}

/* The table that a single change was refused in, or NULL. */
static const char *refusing_table(const ApplyState *state, const GError *failure)
{
    const StatementTag tag = failed_change(state);

    /* A value may be too large for an index until the table has the source's compression. */
    return state->states != NULL && tag.sequence != 0 &&
                   (error_is(failure, ERROR_CONFLICT) ||
                    database_failed_with(state->target->database, PROGRAM_LIMIT_EXCEEDED))
               ? table_states_table(state->states, tag.table)->label
               : NULL;
}

static void report_suspect(const ApplyState *state, const GError *failure)
{
    Pb__Report *report = runner_edit(state->context.runner);

    g_clear_pointer(&report->failed_table, message_free);
    if (refusing_table(state, failure) != NULL) {
        const Pb__Table *table = table_states_table(state->states, failed_change(state).table);
        report->failed_table = MESSAGE_NEW(failed_table);
        report->failed_table->label = g_strdup(table->label);
        report->failed_table->oid = table->oid;
        report->failed_table->version = table_version(table);
    }
    runner_publish(state->context.runner);
}

/* Returns whether the next try may get further. If not, it takes over `*failure`. */
static bool take_failure(ApplyState *state, GError **failure, GError **error)
{
    const ApplyContext *context = &state->context;
    const FailurePoint point = standstill_of(state);

    if (apply_has_lots(state) && !latch_is_cancelled(runner_latch(context->runner))) {
        log_error(state->target->who, "goes on with one connection for a while", *failure);
        retry_state_go_alone(state->retry, state->current.sequence, clock_ms());
        return true;
    }
    if (context->requests->is_excused && refusing_table(state, *failure) != NULL) {
        log_error(state->target->who, "sets a table aside for its repair", *failure);
        *context->set_aside = g_strdup(refusing_table(state, *failure));
        return true;
    }
    if (error_is(*failure, ERROR_RETRY)) {
        return error_pass(error, failure);
    }
    const StatementTag tag = failed_change(state);
    if (tag.sequence != 0 && object_names_were_unknown(state->target, table_states_table(state->states, tag.table))) {
        *context->set_aside = g_strdup(table_states_table(state->states, tag.table)->label);
        log_info(state->target->who, "loads %s again: a value names an object that the target lacks",
                 *context->set_aside);
        return true;
    }
    if (!state->retry->lacks_identity && !state->retry->load_failed && replica_identity_was_missed(state->target)) {
        state->retry->lacks_identity = true;
        state->retry->failed_at = MAX(point.last_taken, point.committed + 1);
        return true;
    }
    if (retry_state_take(state->retry, &point)) {
        return true;
    }
    report_suspect(state, *failure);
    return error_pass(error, failure);
}

bool apply_loop_run(const ApplyContext *context, GError **error)
{
    Target *target = context->target;
    const size_t workers = MAX(context->requests->workers, 1);
    const size_t batch_bytes = worker_pool_batch_bytes(context->batch_bytes, workers);
    g_autoptr(GError) failure = NULL;
    ApplyState state = {
        .context = *context,
        .target = target,
        .retry = context->retry,
        .receiver =
            trail_receiver_open(context->conn, runner_latch(context->runner), target->source, &target->position),
        .decompressor = ZSTD_createDCtx(),
        .applier = applier_new(target, batch_bytes),
        .discarder = discarder_new(target),
        .pool = workers > 1 ? worker_pool_new(target, context->dsn, context->runner, workers, batch_bytes) : NULL,
        .current = target->position,
    };

    const bool goes_on = follow(&state, &failure) || take_failure(&state, &failure, error);
    g_clear_pointer(&state.pool, worker_pool_free);
    message_free(state.last_cut);
    message_free(state.unamended);
    discarder_free(state.discarder);
    applier_free(state.applier);
    g_clear_pointer(&state.states, table_states_free);
    ZSTD_freeDCtx(state.decompressor);
    trail_receiver_close(state.receiver);
    return goes_on;
}
