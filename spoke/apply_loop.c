#include "spoke/apply_loop.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/sqlstate.h"
#include "net/replies.h"
#include "plan/capture_config.h"
#include "plan/load_reason.h"
#include "plan/partial_cut.h"
#include "plan/table.h"
#include "proto/message.h"
#include "spoke/apply_commits.h"
#include "spoke/apply_cuts.h"
#include "spoke/apply_records.h"
#include "spoke/origin_check.h"
#include "target/apply/discard_retry.h"
#include "target/object_columns.h"

enum {
    MAX_BATCH_MS = 1000, /* how long a batch may grow while more changes are known to be coming */
    IDLE_CHECK_MS = 1000,
    WORKER_POLL_MS = 5,
};

static bool apply_block(ApplyState *state, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;
    const bool has_gap = head->through.epoch != state->current.epoch || head->after > state->current.sequence;

    if (head->is_cut && !cut_advance(&state->last_cut, block_cut(block, error), error)) {
        return false;
    }
    if ((has_gap || head->is_cut) && !apply_commit(state, error)) {
        return false;
    }
    if (head->is_cut && !has_gap && apply_is_small_cut(state, &head->through)) {
        return apply_small_cut(state, &head->through, error);
    }
    g_autoptr(Pb__Cut) cut = head->is_cut ? message_copy(state->last_cut) : NULL;
    if ((cut != NULL && !origin_check_cut(state->target, state->runner, state->conn, state->hub, cut, error)) ||
        (has_gap && !apply_gap(state, head, error)) ||
        !apply_confirm_history(state, head->after, head->after_time_us, error)) {
        return false;
    }
    if (cut != NULL) {
        return apply_cut(state, cut, &head->through, error);
    }
    return state->states != NULL ? block_visit(block, state->decompressor, apply_record, state, error)
                                 : error_set(error, ERROR_CORRUPT, "the trail has changes before its first cut");
}

/* How long to wait for the next block before committing what has been taken. */
static int64_t wait_ms(const ApplyState *state, const BlockHead *last)
{
    if (state->first_taken == 0 || last->open) {
        return apply_has_busy_workers(state) ? WORKER_POLL_MS : IDLE_CHECK_MS;
    }
    return last->more_follows ? clock_until(state->first_taken_ms + MAX_BATCH_MS) : 0;
}

typedef struct {
    TableStates *states;
    GHashTable *by_label; /* from tables_by_label() */
} LiveTables;

static bool find_live_table(void *context, const OpenDiscard *discard, const TargetTable **found, uint32_t *index,
                            GError **error)
{
    const LiveTables *tables = context;
    const int64_t place = index_in(tables->by_label, discard->label);
    const Pb__Table *table = place >= 0 ? tables->states->cut->plan->tables[place] : NULL;

    if (table == NULL || tables->states->entries[place].state != TABLE_LIVE ||
        table->column_hash != discard->column_hash || table->load_hash != discard->load_hash) {
        return true;
    }
    *index = (uint32_t)place;
    *found = table_states_describe_live(tables->states, *index, error);
    return *found != NULL;
}

static bool run_discard_retry(ApplyState *state, const Pb__AgentRequest *request, Pb__Reply *reply, GError **error)
{
    g_autoptr(GHashTable) by_label = tables_by_label(state->states->cut->plan);
    LiveTables tables = {state->states, by_label};

    return discard_retry_run(&(DiscardRetry){state->applier, state->discarder, find_live_table, &tables, reply},
                             request, error);
}

static bool retry_discards(ApplyState *state, GError **error)
{
    g_autoptr(Pb__AgentRequest) request =
        state->states != NULL ? mailbox_take(state->requests->discards.retries) : NULL;
    Pb__Reply reply = PB__REPLY__INIT;
    g_autoptr(GError) failure = NULL;

    if (request == NULL) {
        return true;
    }
    /* The states are read again, because the operator may just have altered a table. */
    const bool ok = apply_wait_for_workers(state, &failure) && apply_read_states(state, state->states->cut, &failure) &&
                    run_discard_retry(state, request, &reply, &failure);
    reply_send_last(state->conn, request, reply, failure);
    /* A retry never stops a spoke. */
    return ok || error_adopt(error, ERROR_RETRY, &failure);
}

static bool between_transactions(ApplyState *state, bool has_timed_out, GError **error)
{
    const bool ends_batch =
        state->applier->was_full || has_timed_out || clock_ms() - state->first_taken_ms >= MAX_BATCH_MS;

    state->applier->was_full = false;
    return (!ends_batch || apply_end_batch(state, error)) && (state->first_taken != 0 || retry_discards(state, error));
}

/* Returns true after a huge row, because a client library may give its buffers back only when it disconnects. */
static bool apply_blocks(ApplyState *state, GError **error)
{
    Target *target = state->target;
    BlockHead last = {0};

    do {
        const Block *block = NULL;
        if (!trail_receiver_next(state->receiver, wait_ms(state, &last), &block, error) ||
            (block != NULL && !apply_block(state, block, error))) {
            return false;
        }
        last = block != NULL ? block->head : last;
        state->had_huge_row |= block != NULL && block_has_huge_row(block);
        if (!apply_poll_workers(state, error) ||
            (block == NULL && state->first_taken == 0 && !target->driver->check_idle(target, error)) ||
            (!last.open && !between_transactions(state, block == NULL, error))) {
            return false;
        }
    } while (!state->had_huge_row || last.open || state->first_taken != 0);
    return apply_wait_for_workers(state, error);
}

/* The hub copies a suspect table again once a cut shows that the table has changed on the source. */
static void report_suspect(const ApplyState *state, const Pb__Table *table)
{
    Pb__Report *report = runner_edit(state->runner);

    g_clear_pointer(&report->failed_table, message_free);
    if (table != NULL) {
        report->failed_table = MESSAGE_NEW(failed_table);
        report->failed_table->label = g_strdup(table->label);
        report->failed_table->oid = table->oid;
        report->failed_table->version = table_version(table);
    }
    runner_publish(state->runner);
}

/* Returns whether the next run may get further. If not, it takes over `*cause`. */
static bool handle_failure(ApplyState *state, char **load_first, GError **cause, GError **error)
{
    const Target *target = state->target;
    RetryState *retry = state->retry;
    const TargetFailure failure = target->driver->failure(target);
    const uint64_t sequence = failure.change.sequence;
    const Pb__Table *table = sequence != 0 ? table_states_table(state->states, failure.change.table) : NULL;
    /* A value may be too large for an index until the table has the source's compression. */
    const bool is_refused =
        table != NULL && (error_is(*cause, ERROR_CONFLICT) || strcmp(failure.sqlstate, PROGRAM_LIMIT_EXCEEDED) == 0);
    const FailurePoint point = {target->position.sequence, state->first_taken, state->current.sequence,
                                table != NULL ? sequence : state->blamed, table != NULL || state->is_refused};

    if (failure.needs_replay) {
        return true;
    }
    if (apply_has_busy_workers(state) && !latch_is_cancelled(runner_latch(state->runner))) {
        log_error(target->who, "goes on with one connection for a while", *cause);
        retry_state_stop_workers(retry, state->current.sequence, clock_ms());
        return true;
    }
    if (state->requests->is_excused && is_refused) {
        log_error(target->who, "skips a table's changes until it is repaired", *cause);
        *load_first = g_strdup(table->label);
        return true;
    }
    if (error_is(*cause, ERROR_RETRY)) {
        return error_pass(error, cause);
    }
    if (table != NULL && failure.may_lack_object && table_names_objects(table)) {
        load_reason_log(target->who, table->label, PB__LOAD_REASON__OBJECT_MISSING, NULL);
        *load_first = g_strdup(table->label);
        return true;
    }
    if (failure.may_lack_replica_identity && !retry->lacks_identity && !retry->load_failed) {
        retry->lacks_identity = true;
        retry->failed_at = MAX(point.last_taken, point.committed + 1);
        return true;
    }
    if (retry_state_add_failure(retry, &point)) {
        return true;
    }
    report_suspect(state, is_refused ? table : NULL);
    return error_pass(error, cause);
}

bool apply_loop_run(ApplyState *state, char **load_first, GError **error)
{
    Target *target = state->target;
    const size_t workers = MAX(state->requests->workers, 1);
    const size_t batch_bytes = batch_dispatcher_batch_bytes(state->batch_bytes, workers);
    /* Under `load: none`, tables are adopted at the first cut, and then need every change. */
    const Position start = target->options->load_policy == PB__LOAD_POLICY__NONE
                               ? target->position
                               : seed_start(&state->snapshots->seed, &target->position);
    g_autoptr(GError) cause = NULL;

    state->receiver = trail_receiver_open(state->conn, runner_latch(state->runner), target->source, &start);
    state->decompressor = ZSTD_createDCtx();
    state->unchanged = g_hash_table_new_full(NULL, NULL, NULL, message_free);
    state->applier = applier_new(target, batch_bytes);
    state->discarder = discarder_new(target);
    state->dispatcher = workers > 1 ? batch_dispatcher_new(target, state->runner, workers, batch_bytes) : NULL;
    state->first = state->current = target->position;

    const bool goes_on = apply_blocks(state, &cause) || handle_failure(state, load_first, &cause, error);
    g_clear_pointer(&state->dispatcher, batch_dispatcher_free);
    message_free(state->last_cut);
    g_hash_table_unref(state->unchanged);
    discarder_free(state->discarder);
    applier_free(state->applier);
    g_clear_pointer(&state->states, table_states_free);
    ZSTD_freeDCtx(state->decompressor);
    trail_receiver_close(state->receiver);
    return goes_on;
}
