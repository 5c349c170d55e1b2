#include "spoke/apply_cuts.h"

#include "base/log.h"
#include "base/text.h"
#include "proto/message.h"
#include "spoke/apply_commits.h"
#include "spoke/load.h"
#include "spoke/rule_change.h"
#include "spoke/table_reconcile.h"
#include "spoke/verify.h"

bool apply_gap(ApplyState *state, const BlockHead *head, GError **error)
{
    Target *target = state->target;
    const Position before = {.epoch = head->through.epoch, .sequence = head->after};

    if (target->position.epoch != 0 && target->position.sequence != 0) {
        log_info(target->who, "copies the tables of %s again: the trail no longer has the changes after " LSN_FORMAT,
                 target->source, LSN_ARGUMENTS(target->position.lsn));
    }
    *state->retry = (RetryState){0};
    state->current = before;
    state->is_confirmed = true;
    if (!target->driver->state->request_load(target, NULL, error) ||
        !target->driver->commit(target, &before, NULL, error) ||
        (state->states != NULL && !apply_read_states(state, state->states->cut, error))) {
        return false;
    }
    if (state->states != NULL) {
        apply_report(state);
    }
    return true;
}

/* The trail may lack the target's last transaction, or have another one under its sequence. Then the source was
 * restored together with its trails. The target holds changes that no longer happened, and must start over. */
bool apply_confirm_history(ApplyState *state, uint64_t sequence, int64_t time_us, GError **error)
{
    Target *target = state->target;
    const Position *last = &state->current;

    if (state->is_confirmed || sequence < last->sequence) {
        return true;
    }
    state->is_confirmed =
        last->time_us == 0 || (sequence == last->sequence && !position_is_contradicted(last, sequence, time_us));
    return state->is_confirmed ||
           (target->driver->commit(target, &(Position){0}, NULL, error) &&
            error_set(error, ERROR_RETRY,
                      "the target has changes that source %s no longer has, so its tables are copied again",
                      target->source));
}

static void report_loading(const ApplyState *state, bool is_loading)
{
    runner_edit(state->runner)->is_loading = is_loading;
    runner_publish(state->runner);
}

static bool apply_snapshot(ApplyState *state, const Pb__Cut *cut, GError **error)
{
    const SnapshotContext context = {state->states, state->runner, state->conn, &state->had_huge_row};
    bool ok = false;

    /* What the cut itself has changed must stay, even if its snapshot is interrupted. */
    if (!target_commit_in_place(state->target, error)) {
        return false;
    }
    apply_report(state);
    state->states_changed = true;
    report_loading(state, true);
    switch (cut->purpose) {
    case PB__PURPOSE__LOAD:
        ok = load_run(&context, &state->retry->lacks_objects, error);
        state->retry->load_failed |= !ok;
        ok = ok && apply_read_states(state, cut, error);
        break;
    case PB__PURPOSE__RULE_CHANGE:
        ok = rule_change_run(&context, state->applier, &state->current, error);
        break;
    default:
        ok = verify_run(&context, &state->current, error);
    }
    report_loading(state, false);
    return ok;
}

static bool rename_tables(ApplyState *state, const Pb__Cut *cut, GError **error)
{
    bool has_changed = false;

    return state->target->driver->rename(state->target, cut, state->states->stored, &has_changed, error) &&
           (!has_changed || apply_read_states(state, cut, error));
}

bool apply_cut(ApplyState *state, const Pb__Cut *cut, const Position *position, GError **error)
{
    Target *target = state->target;
    const bool is_new = position->sequence > target->position.sequence;

    state->blamed = position->sequence;
    state->is_reconciled = is_new;
    g_clear_pointer(&state->unchanged, message_free);
    if (!apply_confirm_history(state, position->sequence, position->time_us, error)) {
        return false;
    }
    /* Once for each connection, because the site may create a publication at any time. */
    if (state->states == NULL &&
        (!target->driver->add_replica_identities(target, cut->plan, state->retry->lacks_identity, error) ||
         !target_commit_in_place(target, error))) {
        return false;
    }
    if (!apply_read_states(state, cut, error)) {
        return false;
    }
    if (is_new) {
        state->current = *position;
        if (!rename_tables(state, cut, error) || !reconcile_cut(state->states, error) ||
            (cut->snapshot != 0 && !apply_snapshot(state, cut, error)) ||
            !target->driver->commit(target, position, NULL, error)) {
            return false;
        }
    }
    state->blamed = 0;
    apply_report(state);
    return true;
}

bool apply_reconcile_late(ApplyState *state, GError **error)
{
    g_autoptr(Pb__Cut) cut = g_steal_pointer(&state->unchanged);
    bool has_changed = false;

    state->is_reconciled = true;
    return apply_wait_for_workers(state, error) &&
           (cut == NULL || (apply_flush(state, false, error) && apply_read_states(state, cut, error))) &&
           reconcile_passed_cut(state->states, &has_changed, error) &&
           (!has_changed || apply_read_states(state, state->states->cut, error));
}

bool apply_table_change(ApplyState *state, const Record *record, GError **error)
{
    g_autoptr(Pb__Cut) cut = message_copy(state->states->cut);

    /* It waits, so that the failure of an earlier write is not blamed on this change. */
    if (record_apply_table_change(record, cut->plan, error) == NULL || !apply_flush(state, false, error) ||
        !state->target->driver->wait(state->target, error)) {
        return false;
    }
    const bool was_live = state->states->entries[record->table].state == TABLE_LIVE;
    state->unchanged = state->unchanged != NULL ? state->unchanged : message_copy(state->states->cut);
    state->is_reconciled = false;
    cut->n_dropped = 0;
    g_clear_pointer(&cut->dropped, g_free);

    state->blamed = state->current.sequence;
    if (!apply_read_states(state, cut, error) || !rename_tables(state, cut, error) ||
        !reconcile_table_change(state->states, record->table, was_live, error)) {
        return false;
    }
    state->blamed = 0;
    return true;
}
