#include "base/clock.h"
#include "base/log.h"
#include "proto/message.h"
#include "spoke/apply_state.h"
#include "target/apply/error_policy.h"
#include "target/postgres/ddl/object_name_columns.h"
#include "target/postgres/ddl/sequences.h"

static bool begin_transaction(ApplyState *state, const Record *record, GError **error)
{
    Position next = state->current;

    if (!record_read_begin(record, &next, error) || !apply_confirm_history(state, next.sequence, next.time_us, error) ||
        (next.sequence == state->retry->commit_before && !apply_commit(state, error)) ||
        (state->is_reconciled && !apply_pass_on(state, false, error))) {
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

static bool await_load(ApplyState *state, uint32_t index, const char *why, GError **error)
{
    log_info(state->target->who, "loads %s afresh: %s", table_states_table(state->states, index)->label, why);
    state->states_changed = true;
    return table_states_set_state(state->states, index, TABLE_NEEDS_LOAD, error);
}

static void report_sequence_problem(const ApplyState *state, const char *problem)
{
    message_take_text(&runner_edit(state->context.runner)->sequence_problem, g_strdup(problem));
    runner_publish(state->context.runner);
}

static bool take_sequences(ApplyState *state, const Record *record, GError **error)
{
    g_autoptr(Pb__Sequences) news = record_read_message(record, &pb__sequences__descriptor, error);

    if (news == NULL || pipeline_drain(state->target->pipeline, error) == NULL) {
        return false;
    }
    g_autoptr(GError) problem = NULL;
    const bool sound =
        counters_advance(state->target, news->sequences, news->n_sequences, SEQUENCES_OF_SOURCE, &problem, error);
    state->has_lagging_sequence = problem != NULL;
    if (problem != NULL) {
        report_sequence_problem(state, problem->message);
    }
    state->blamed = sound ? 0 : state->current.sequence;
    return sound;
}

static const PgRelation *find_target(ApplyState *state, uint32_t index, GError **error)
{
    /* So that an earlier statement's failure is not taken for this table's. */
    if (pipeline_drain(state->target->pipeline, error) == NULL) {
        return NULL;
    }
    const PgRelation *relation = table_states_need_target(state->states, index, error);
    state->blamed = relation == NULL ? state->current.sequence : 0;
    return relation;
}

/* For a table whose target has been refused. The load is refused for the same cause until the site has fixed that, and
 * then brings back the values that the fix cannot. */
static bool await_if_damaged(ApplyState *state, uint32_t index, GError **error)
{
    if (!error_is(*error, ERROR_PROBLEM) || !state->states->entries[index].may_have_lost_values) {
        return false;
    }
    g_autoptr(GError) misfit = g_steal_pointer(error);
    g_auto(GStrv) lines = error_split(misfit->message);
    state->blamed = 0;
    return await_load(state, index, lines[0], error);
}

static bool apply(ApplyState *state, const Incoming *incoming, ApplyMode mode, RefereeRuling *ruling, GError **error)
{
    const bool may_be_judged =
        incoming->record->kind != RECORD_TRUNCATE && applier_goes_alone(incoming->relation, mode);
    const Referee referee = {state->target, state->applier, state->discarder,
                             may_be_judged ? spoke_requests_policies(state->context.requests) : NULL};

    if (state->current.sequence == state->retry->skip) {
        *ruling = RULING_DISCARDED;
        return discarder_take(state->discarder, incoming, "", "the operator skipped its transaction", error);
    }
    if (may_be_judged && policies_exist_for(referee.policies, state->target->source, incoming->relation->table)) {
        return referee_take(&referee, incoming, ruling, error);
    }
    return applier_take(state->applier, incoming, mode, error);
}

static bool follow_up(ApplyState *state, const Incoming *incoming, RefereeRuling ruling, GError **error)
{
    TableEntry *entry = &state->states->entries[incoming->record->table];

    if (ruling == RULING_NEEDS_LOAD) {
        return await_load(state, incoming->record->table, "one row is not enough to overwrite what differs", error);
    }
    entry->is_diverged = entry->is_diverged || ruling == RULING_DISCARDED;
    return !entry->is_diverged || ruling == RULING_DISCARDED ||
           discarder_overtake(state->discarder, incoming, NULL, error);
}

static bool names_dropped_object(ApplyState *state, const Incoming *incoming)
{
    const RecordKind kind = incoming->record->kind;

    if (incoming->relation->naming->len == 0 || (kind != RECORD_INSERT && kind != RECORD_UPDATE)) {
        return false;
    }
    g_autofree Change *change = g_new(Change, 1);
    return record_read_change(incoming->record, incoming->relation->table, change, NULL) &&
           !object_names_check_row(state->target, incoming->relation, change->new_row, NULL);
}

static bool take_change(ApplyState *state, const Record *record, GBytes *records, GError **error)
{
    const ApplyMode mode = retry_state_mode(state->retry, state->current.sequence);
    const PgRelation *relation = state->states->entries[record->table].relation;
    const Incoming incoming = {relation != NULL ? relation : find_target(state, record->table, error), record, records,
                               &state->current, false};
    RefereeRuling ruling = RULING_APPLIED;

    if (incoming.relation == NULL) {
        return await_if_damaged(state, record->table, error);
    }
    if (names_dropped_object(state, &incoming)) {
        return apply_join(state, error) &&
               await_load(state, record->table, "a value names an object that has been dropped", error);
    }
    if (apply(state, &incoming, mode, &ruling, error)) {
        return follow_up(state, &incoming, ruling, error);
    }
    /* No batch is under way, so a failure that no statement is tagged with is this change's. */
    state->is_refused = mode == APPLY_IN_ORDER && error_is(*error, ERROR_CONFLICT);
    state->blamed = state->is_refused ? state->current.sequence : 0;
    return false;
}

/* Someone who waits to hear that all is well has the target's tables looked at afresh. */
static bool take_mark(ApplyState *state, const Record *record, GError **error)
{
    state->heartbeat = (Heartbeat){state->current.time_us, record_read_mark(record)};
    /* Only such a mark comes with all sequences. */
    if (state->heartbeat.mark.token != 0 && !state->has_lagging_sequence) {
        report_sequence_problem(state, NULL);
    }
    state->has_lagging_sequence = false;
    return state->heartbeat.mark.token == 0 || (apply_join(state, error) && apply_flush(state, true, error));
}

/* Whether it goes no further than the batch. */
static bool only_collapses(const ApplyState *state, const Record *record)
{
    const TableEntry *entry = &state->states->entries[record->table];
    const uint64_t sequence = state->current.sequence;

    return (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE) &&
           entry->relation != NULL && !entry->is_diverged && sequence != state->retry->skip &&
           !applier_goes_alone(entry->relation, retry_state_mode(state->retry, sequence)) &&
           !batch_is_full(applier_batch(state->applier));
}

bool apply_take_record(void *context, const Record *record, GBytes *records, GError **error)
{
    ApplyState *state = context;

    if (record->kind == RECORD_BEGIN) {
        return begin_transaction(state, record, error);
    }
    if (state->is_skipping) {
        return true;
    }
    if (record->kind == RECORD_MARK) {
        return take_mark(state, record, error);
    }
    if (record->kind == RECORD_TABLE_CHANGE || record->kind == RECORD_SEQUENCES) {
        return apply_join(state, error) &&
               (record->kind == RECORD_TABLE_CHANGE ? apply_take_amendment : take_sequences)(state, record, error);
    }
    const Pb__Table *table = record_table(record, state->states->cut->plan, error);
    if (table == NULL || state->states->entries[record->table].state != TABLE_LIVE) {
        return table != NULL;
    }
    if (apply_has_lots(state) && !only_collapses(state, record) && !apply_join(state, error)) {
        return false;
    }
    if (record->kind == RECORD_NEEDS_LOAD) {
        g_autofree char *why = g_strndup((const char *)record->body.at, cursor_left(&record->body));
        return await_load(state, record->table, why, error);
    }
    if (record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE && record->kind != RECORD_DELETE &&
        record->kind != RECORD_TRUNCATE) {
        return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place among changes", record->kind);
    }
    return take_change(state, record, records, error);
}
