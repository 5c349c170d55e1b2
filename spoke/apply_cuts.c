#include "base/log.h"
#include "base/text.h"
#include "proto/message.h"
#include "spoke/apply_state.h"
#include "spoke/load.h"
#include "spoke/rule_change.h"
#include "spoke/verify.h"
#include "target/postgres/ddl/rename_table.h"
#include "target/postgres/ddl/replica_identity.h"

bool apply_bridge_gap(ApplyState *state, const BlockHead *head, GError **error)
{
    const Position before = {.epoch = head->through.epoch, .sequence = head->after};

    if (state->target->position.epoch != 0 && state->target->position.sequence != 0) {
        log_info(state->target->who, "loads the tables of %s afresh: the trail no longer has what follows " LSN_FORMAT,
                 state->target->source, LSN_ARGUMENTS(state->target->position.lsn));
    }
    *state->retry = (RetryState){0};
    state->current = before;
    state->is_confirmed = true;
    if (!stored_table_request_load(state->target, NULL, error) || !pg_commit(state->target, &before, error) ||
        (state->states != NULL && !apply_read_roster(state, state->states->cut, error))) {
        return false;
    }
    if (state->states != NULL) {
        apply_report(state);
    }
    return true;
}

/* If the trail passes over the target's last transaction, or has another under its sequence, the source was restored
 * together with its trails, and the target holds a past that is no longer true: it starts over. */
bool apply_confirm_history(ApplyState *state, uint64_t sequence, int64_t time_us, GError **error)
{
    const Position *last = &state->current;

    if (state->is_confirmed || sequence < last->sequence) {
        return true;
    }
    state->is_confirmed =
        last->time_us == 0 || (sequence == last->sequence && !position_is_contradicted(last, sequence, time_us));
    return state->is_confirmed ||
           (pg_commit(state->target, &(Position){0}, error) &&
            error_set(error, ERROR_RETRY, "the target has changes that source %s no longer has, and is loaded afresh",
                      state->target->source));
}

static void report_loading(const ApplyState *state, bool is_loading)
{
    runner_edit(state->context.runner)->is_loading = is_loading;
    runner_publish(state->context.runner);
}

static bool load(ApplyState *state, const SnapshotStop *stop, const Pb__Cut *cut, GError **error)
{
    if (!loader_run(stop, &state->retry->lacks_objects, error)) {
        state->retry->load_failed = true;
        return false;
    }
    return apply_read_roster(state, cut, error);
}

static bool take_snapshot(ApplyState *state, const Pb__Cut *cut, GError **error)
{
    const SnapshotStop stop = {state->states, state->context.runner, state->context.conn, &state->had_huge_row};
    bool sound = false;

    /* What the cut itself changes must hold even if its snapshot does not come. */
    if (state->target->in_transaction && !target_commit_in_place(state->target, error)) {
        return false;
    }
    apply_report(state);
    state->states_changed = true;
    report_loading(state, true);
    switch (cut->purpose) {
    case PB__PURPOSE__LOAD:
        sound = load(state, &stop, cut, error);
        break;
    case PB__PURPOSE__RULE_CHANGE:
        sound = shift_run(&stop, state->applier, &state->current, error);
        break;
    default:
        sound = comparer_run(&stop, &state->current, error);
    }
    report_loading(state, false);
    return sound;
}

static bool follow_names(ApplyState *state, const Pb__Cut *cut, GError **error)
{
    bool has_changed = false;

    return renamer_follow(state->target, cut, state->states->stored, &has_changed, error) &&
           (!has_changed || apply_read_roster(state, cut, error));
}

/* The site may have made a publication at any time. */
static bool provide_identities(ApplyState *state, const Pb__Plan *plan, GError **error)
{
    Target *target = state->target;

    return replica_identity_provide(target, (const Pb__Table *const *)plan->tables, plan->n_tables,
                                    state->retry->lacks_identity ? IDENTITY_REQUIRED : IDENTITY_IF_POSSIBLE, error) &&
           (!target->in_transaction || target_commit_in_place(target, error));
}

bool apply_take_cut(ApplyState *state, const Pb__Cut *cut, const Position *position, GError **error)
{
    state->blamed = position->sequence;
    state->is_reconciled = position->sequence > state->target->position.sequence;
    g_clear_pointer(&state->unamended, message_free);
    if (!apply_confirm_history(state, position->sequence, position->time_us, error) ||
        (state->states == NULL && !provide_identities(state, cut->plan, error)) ||
        !apply_read_roster(state, cut, error)) {
        return false;
    }
    if (position->sequence > state->target->position.sequence) {
        state->current = *position;
        if (!follow_names(state, cut, error) || !table_states_reconcile(state->states, error) ||
            (cut->snapshot != 0 && !take_snapshot(state, cut, error)) || !pg_commit(state->target, position, error)) {
            return false;
        }
    }
    state->blamed = 0;
    apply_report(state);
    return true;
}

bool apply_reconcile_late(ApplyState *state, GError **error)
{
    g_autoptr(Pb__Cut) cut = g_steal_pointer(&state->unamended);
    bool has_changed = false;

    state->is_reconciled = true;
    return apply_join(state, error) &&
           (cut == NULL || (apply_flush(state, false, error) && apply_read_roster(state, cut, error))) &&
           table_states_distrust(state->states, &has_changed, error) &&
           (!has_changed || apply_read_roster(state, state->states->cut, error));
}

bool apply_take_amendment(ApplyState *state, const Record *record, GError **error)
{
    g_autoptr(Pb__Cut) cut = message_copy(state->states->cut);

    /* So that an earlier statement's failure is not taken for this one's. */
    if (record_apply_table_change(record, cut->plan, error) == NULL || !apply_flush(state, false, error) ||
        pipeline_drain(state->target->pipeline, error) == NULL) {
        return false;
    }
    const bool was_live = state->states->entries[record->table].state == TABLE_LIVE;
    state->unamended = state->unamended != NULL ? state->unamended : message_copy(state->states->cut);
    state->is_reconciled = false;
    cut->n_dropped = 0;
    g_clear_pointer(&cut->dropped, g_free);

    state->blamed = state->current.sequence;
    if (!apply_read_roster(state, cut, error) || !follow_names(state, cut, error) ||
        !table_states_amend(state->states, record->table, was_live, error)) {
        return false;
    }
    state->blamed = 0;
    return true;
}
