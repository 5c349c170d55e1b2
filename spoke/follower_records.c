#include "base/clock.h"
#include "base/log.h"
#include "proto/message.h"
#include "spoke/counters.h"
#include "spoke/follower_state.h"
#include "spoke/object_names.h"
#include "spoke/referee.h"

static bool begin_transaction(Follower *follower, const Record *record, GError **error)
{
    Position next = follower->current;

    if (!record_read_begin(record, &next, error) ||
        !follower_confirm_history(follower, next.sequence, next.time_us, error) ||
        (next.sequence == follower->setback->commit_before && !follower_commit(follower, error)) ||
        (follower->is_reconciled && !follower_pass_on(follower, false, error))) {
        return false;
    }
    follower->is_skipping = next.sequence <= follower->current.sequence;
    if (follower->is_skipping) {
        return true;
    }
    follower->current = next;
    if (follower->first_taken == 0) {
        follower->first_taken = next.sequence;
        follower->first_taken_ms = clock_ms();
    }
    return follower->is_reconciled || follower_reconcile_late(follower, error);
}

static bool await_load(Follower *follower, uint32_t index, const char *why, GError **error)
{
    log_info(follower->ledger->who, "loads %s afresh: %s", roster_table(follower->roster, index)->label, why);
    follower->roster_changed = true;
    return roster_set_state(follower->roster, index, TABLE_AWAITING, error);
}

static void report_sequence_problem(const Follower *follower, const char *problem)
{
    message_take_text(&runner_edit(follower->context.runner)->sequence_problem, g_strdup(problem));
    runner_publish(follower->context.runner);
}

static bool take_sequences(Follower *follower, const Record *record, GError **error)
{
    g_autoptr(Pb__Sequences) news = record_read_message(record, &pb__sequences__descriptor, error);

    if (news == NULL || pipeline_drain(follower->ledger->pipeline, error) == NULL) {
        return false;
    }
    g_autoptr(GError) problem = NULL;
    const bool sound =
        counters_advance(follower->ledger, news->sequences, news->n_sequences, SEQUENCES_OF_SOURCE, &problem, error);
    follower->has_lagging_sequence = problem != NULL;
    if (problem != NULL) {
        report_sequence_problem(follower, problem->message);
    }
    follower->blamed = sound ? 0 : follower->current.sequence;
    return sound;
}

static const Target *find_target(Follower *follower, uint32_t index, GError **error)
{
    /* So that an earlier statement's failure is not taken for this table's. */
    if (pipeline_drain(follower->ledger->pipeline, error) == NULL) {
        return NULL;
    }
    const Target *target = roster_need_target(follower->roster, index, error);
    follower->blamed = target == NULL ? follower->current.sequence : 0;
    return target;
}

/* For a table whose target has been refused. The load is refused for the same cause until the site has fixed that, and
 * then brings back the values that the fix cannot. */
static bool await_if_damaged(Follower *follower, uint32_t index, GError **error)
{
    if (!error_is(*error, ERROR_PROBLEM) || !follower->roster->entries[index].may_have_lost_values) {
        return false;
    }
    g_autoptr(GError) misfit = g_steal_pointer(error);
    g_auto(GStrv) lines = error_split(misfit->message);
    follower->blamed = 0;
    return await_load(follower, index, lines[0], error);
}

static bool apply(Follower *follower, const Incoming *incoming, ApplyMode mode, RefereeRuling *ruling, GError **error)
{
    const bool may_be_judged = incoming->record->kind != RECORD_TRUNCATE && applier_goes_alone(incoming->target, mode);
    const Referee referee = {follower->ledger, follower->applier, follower->discarder,
                             may_be_judged ? orders_policies(follower->context.orders) : NULL};

    if (follower->current.sequence == follower->setback->skip) {
        *ruling = RULING_DISCARDED;
        return discarder_take(follower->discarder, incoming, "", "the operator skipped its transaction", error);
    }
    if (may_be_judged && policies_concern(referee.policies, follower->ledger->source, incoming->target->table)) {
        return referee_take(&referee, incoming, ruling, error);
    }
    return applier_take(follower->applier, incoming, mode, error);
}

static bool follow_up(Follower *follower, const Incoming *incoming, RefereeRuling ruling, GError **error)
{
    RosterEntry *entry = &follower->roster->entries[incoming->record->table];

    if (ruling == RULING_NEEDS_LOAD) {
        return await_load(follower, incoming->record->table, "one row is not enough to overwrite what differs", error);
    }
    entry->is_diverged = entry->is_diverged || ruling == RULING_DISCARDED;
    return !entry->is_diverged || ruling == RULING_DISCARDED ||
           discarder_overtake(follower->discarder, incoming, NULL, error);
}

static bool names_dropped_object(Follower *follower, const Incoming *incoming)
{
    const RecordKind kind = incoming->record->kind;

    if (incoming->target->naming->len == 0 || (kind != RECORD_INSERT && kind != RECORD_UPDATE)) {
        return false;
    }
    g_autofree Change *change = g_new(Change, 1);
    return record_read_change(incoming->record, incoming->target->table, change, NULL) &&
           !object_names_check_row(follower->ledger, incoming->target, change->new_row, NULL);
}

static bool take_change(Follower *follower, const Record *record, GBytes *records, GError **error)
{
    const ApplyMode mode = setback_mode(follower->setback, follower->current.sequence);
    const Target *target = follower->roster->entries[record->table].target;
    const Incoming incoming = {target != NULL ? target : find_target(follower, record->table, error), record, records,
                               &follower->current, false};
    RefereeRuling ruling = RULING_APPLIED;

    if (incoming.target == NULL) {
        return await_if_damaged(follower, record->table, error);
    }
    if (names_dropped_object(follower, &incoming)) {
        return follower_join(follower, error) &&
               await_load(follower, record->table, "a value names an object that has been dropped", error);
    }
    if (apply(follower, &incoming, mode, &ruling, error)) {
        return follow_up(follower, &incoming, ruling, error);
    }
    /* No batch is under way, so a failure that no statement is tagged with is this change's. */
    follower->is_refused = mode == APPLY_IN_ORDER && error_is(*error, ERROR_CONFLICT);
    follower->blamed = follower->is_refused ? follower->current.sequence : 0;
    return false;
}

/* Someone who waits to hear that all is well has the target's tables looked at afresh. */
static bool take_mark(Follower *follower, const Record *record, GError **error)
{
    follower->heartbeat = (Heartbeat){follower->current.time_us, record_read_mark(record)};
    /* Only such a mark comes with all sequences. */
    if (follower->heartbeat.mark.token != 0 && !follower->has_lagging_sequence) {
        report_sequence_problem(follower, NULL);
    }
    follower->has_lagging_sequence = false;
    return follower->heartbeat.mark.token == 0 ||
           (follower_join(follower, error) && follower_flush(follower, true, error));
}

/* Whether it goes no further than the batch. */
static bool only_collapses(const Follower *follower, const Record *record)
{
    const RosterEntry *entry = &follower->roster->entries[record->table];
    const uint64_t sequence = follower->current.sequence;

    return (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE) &&
           entry->target != NULL && !entry->is_diverged && sequence != follower->setback->skip &&
           !applier_goes_alone(entry->target, setback_mode(follower->setback, sequence)) &&
           !batch_is_full(applier_batch(follower->applier));
}

bool follower_take_record(void *context, const Record *record, GBytes *records, GError **error)
{
    Follower *follower = context;

    if (record->kind == RECORD_BEGIN) {
        return begin_transaction(follower, record, error);
    }
    if (follower->is_skipping) {
        return true;
    }
    if (record->kind == RECORD_MARK) {
        return take_mark(follower, record, error);
    }
    if (record->kind == RECORD_AMENDMENT || record->kind == RECORD_SEQUENCES) {
        return follower_join(follower, error) &&
               (record->kind == RECORD_AMENDMENT ? follower_take_amendment : take_sequences)(follower, record, error);
    }
    const Pb__Table *table = record_table(record, follower->roster->cut->plan, error);
    if (table == NULL || follower->roster->entries[record->table].state != TABLE_LIVE) {
        return table != NULL;
    }
    if (follower_has_lots(follower) && !only_collapses(follower, record) && !follower_join(follower, error)) {
        return false;
    }
    if (record->kind == RECORD_NEEDS_LOAD) {
        g_autofree char *why = g_strndup((const char *)record->body.at, cursor_left(&record->body));
        return await_load(follower, record->table, why, error);
    }
    if (record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE && record->kind != RECORD_DELETE &&
        record->kind != RECORD_TRUNCATE) {
        return error_set(error, ERROR_CORRUPT, "a record of kind %u is out of place among changes", record->kind);
    }
    return take_change(follower, record, records, error);
}
