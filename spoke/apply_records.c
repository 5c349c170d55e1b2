#include "spoke/apply_records.h"

#include "base/clock.h"
#include "base/log.h"
#include "plan/load_reason.h"
#include "proto/message.h"
#include "spoke/apply_commits.h"
#include "spoke/apply_cuts.h"
#include "target/apply/error_policy.h"

static bool begin_transaction(ApplyState *state, const Record *record, GError **error)
{
    Position next = state->current;

    if (!record_read_begin(record, &next, error) || !apply_confirm_history(state, next.sequence, next.time_us, error) ||
        (next.sequence == state->retry->commit_before && !apply_commit(state, error)) ||
        (state->is_reconciled && !apply_offer_batch(state, error))) {
        return false;
    }
    state->is_skipping = next.sequence <= state->current.sequence;
    if (state->is_skipping) {
        return true;
    }
    state->current = next;
    if (state->first_taken == 0) {
        state->first_taken = next.sequence;
        state->first_taken_ms = clock_ms();
    }
    return state->is_reconciled || apply_reconcile_late(state, error);
}

static bool request_load(ApplyState *state, uint32_t index, const char *reason, GError **error)
{
    state->states_changed = true;
    return table_states_request_load(state->states, index, reason, error);
}

static void report_sequence_problem(const ApplyState *state, const char *problem)
{
    message_take_text(&runner_edit(state->runner)->sequence_problem, g_strdup(problem));
    runner_publish(state->runner);
}

static bool skip_sequences(ApplyState *state)
{
    if (!*state->has_skipped_sequences) {
        log_info(state->target->who, "does not copy the sequences of source %s, because the target is not PostgreSQL",
                 state->target->source);
    }
    *state->has_skipped_sequences = true;
    return true;
}

static bool apply_sequences(ApplyState *state, const Record *record, GError **error)
{
    Target *target = state->target;
    g_autoptr(Pb__Sequences) sequences = record_read_message(record, &pb__sequences__descriptor, error);
    g_autoptr(GError) problem = NULL;

    if (sequences == NULL || !target->driver->wait(target, error)) {
        return false;
    }
    if (target->driver->advance_sequences == NULL) {
        return skip_sequences(state);
    }
    const bool ok = target->driver->advance_sequences(target, sequences, &problem, error);
    state->has_lagging_sequence = problem != NULL;
    if (problem != NULL) {
        report_sequence_problem(state, problem->message);
    }
    state->blamed = ok ? 0 : state->current.sequence;
    return ok;
}

static const TargetTable *describe_table(ApplyState *state, uint32_t index, GError **error)
{
    /* So that the failure of an earlier write is not blamed on this table. */
    if (!state->target->driver->wait(state->target, error)) {
        return NULL;
    }
    const TargetTable *target_table = table_states_describe_live(state->states, index, error);
    state->blamed = target_table == NULL ? state->current.sequence : 0;
    return target_table;
}

/* For a table that does not fit. If it may have lost values, fixing it is not enough, so it needs a load. That load
 * fails for the same reason until the site has fixed the table. */
static bool request_load_if_damaged(ApplyState *state, uint32_t index, GError **error)
{
    if (!error_is(*error, ERROR_PROBLEM) || !state->states->entries[index].may_have_lost_values) {
        return false;
    }
    g_autoptr(GError) problem = g_steal_pointer(error);
    g_auto(GStrv) lines = error_split(problem->message);
    state->blamed = 0;
    return request_load(state, index, lines[0], error);
}

/* Returns why only a load can bring the change's new row, or NULL. */
static GError *find_need_for_load(ApplyState *state, const IncomingChange *incoming)
{
    const RecordKind kind = incoming->record->kind;
    Change *change = &state->applier->change;
    GError *problem = NULL;

    if (incoming->target_table->rows_may_need_load && (kind == RECORD_INSERT || kind == RECORD_UPDATE) &&
        record_read_change(incoming->record, incoming->target_table->table, change, NULL) &&
        !state->target->driver->check_row(state->target, incoming->target_table, change->new_row, &problem) &&
        !error_is(problem, ERROR_PROBLEM)) {
        g_clear_error(&problem);
    }
    return problem;
}

static bool write_change(ApplyState *state, const IncomingChange *incoming, ApplyMode mode, PolicyResult *result,
                         GError **error)
{
    if (state->current.sequence == state->retry->skip) {
        *result = POLICY_DISCARDED;
        return discarder_add(state->discarder, incoming, "", "the operator skipped its transaction", error);
    }
    if (incoming->record->kind != RECORD_TRUNCATE && applier_writes_alone(incoming->target_table, mode)) {
        const Pb__Policies *policies = spoke_requests_policies(state->requests);
        if (policies_exist_for(policies, state->target->source, incoming->target_table->table)) {
            return error_policy_apply(policies, state->applier, state->discarder, incoming, result, error);
        }
    }
    return applier_add(state->applier, incoming, mode, error);
}

static bool apply_change(ApplyState *state, const Record *record, GBytes *records, GError **error)
{
    const ApplyMode mode = retry_state_mode(state->retry, state->current.sequence);
    TableEntry *entry = &state->states->entries[record->table];
    const IncomingChange incoming = {entry->target_table != NULL ? entry->target_table
                                                                 : describe_table(state, record->table, error),
                                     record, records, &state->current, false};
    PolicyResult result = POLICY_APPLIED;

    if (incoming.target_table == NULL) {
        return request_load_if_damaged(state, record->table, error);
    }
    g_autoptr(GError) need = find_need_for_load(state, &incoming);
    if (need != NULL) {
        return apply_wait_for_workers(state, error) && request_load(state, record->table, need->message, error);
    }
    if (!write_change(state, &incoming, mode, &result, error)) {
        /* In this mode no batch is under way, so a conflict that the driver cannot place belongs to this change. */
        state->is_refused = mode == APPLY_IN_ORDER && error_is(*error, ERROR_CONFLICT);
        state->blamed = state->is_refused ? state->current.sequence : 0;
        return false;
    }
    if (result == POLICY_NEEDS_LOAD) {
        return request_load(state, record->table, load_reason_text(PB__LOAD_REASON__CANNOT_OVERWRITE), error);
    }
    entry->is_diverged |= result == POLICY_DISCARDED;
    return !entry->is_diverged || result == POLICY_DISCARDED ||
           discarder_overtake(state->discarder, &incoming, 0, error);
}

/* A mark with a token is for a command such as `wait`. Before that succeeds, the target's tables are checked again. */
static bool apply_mark(ApplyState *state, const Record *record, GError **error)
{
    state->heartbeat = (Heartbeat){state->current.time_us, record_read_mark(record)};
    const bool has_token = state->heartbeat.mark.token != 0;

    /* Only such a mark comes with all sequences. */
    if (has_token && !state->has_lagging_sequence) {
        report_sequence_problem(state, NULL);
    }
    state->has_lagging_sequence = false;
    return !has_token || (apply_wait_for_workers(state, error) && apply_flush(state, true, error));
}

/* Whether the record only goes into the batch, so that nothing is written now. */
static bool only_joins_batch(const ApplyState *state, const Record *record)
{
    const TableEntry *entry = &state->states->entries[record->table];
    const uint64_t sequence = state->current.sequence;

    return (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE) &&
           entry->target_table != NULL && !entry->is_diverged && sequence != state->retry->skip &&
           !applier_writes_alone(entry->target_table, retry_state_mode(state->retry, sequence)) &&
           !batch_is_full(state->applier->batch);
}

bool apply_record(void *context, const Record *record, GBytes *records, GError **error)
{
    ApplyState *state = context;

    if (record->kind == RECORD_BEGIN) {
        return begin_transaction(state, record, error);
    }
    if (state->is_skipping) {
        return true;
    }
    if (record->kind == RECORD_MARK) {
        return apply_mark(state, record, error);
    }
    if (record->kind == RECORD_TABLE_CHANGE || record->kind == RECORD_SEQUENCES) {
        return apply_wait_for_workers(state, error) &&
               (record->kind == RECORD_TABLE_CHANGE ? apply_table_change : apply_sequences)(state, record, error);
    }
    const Pb__Table *table = record_table(record, state->states->cut->plan, error);
    if (table == NULL || state->states->entries[record->table].state != TABLE_LIVE) {
        return table != NULL;
    }
    if (apply_has_busy_workers(state) && !only_joins_batch(state, record) && !apply_wait_for_workers(state, error)) {
        return false;
    }
    if (record->kind == RECORD_NEEDS_LOAD) {
        g_autofree char *reason = g_strndup((const char *)record->body.at, cursor_left(&record->body));
        return request_load(state, record->table, reason, error);
    }
    if (record->kind == RECORD_TRUNCATE && cursor_left(&record->body) > 0 && !state->target->driver->takes_conditions) {
        return request_load(state, record->table, load_reason_text(PB__LOAD_REASON__LEAF_TRUNCATED), error);
    }
    if (record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE && record->kind != RECORD_DELETE &&
        record->kind != RECORD_TRUNCATE) {
        return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place among changes", record->kind);
    }
    return apply_change(state, record, records, error);
}
