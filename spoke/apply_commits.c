#include "spoke/apply_commits.h"

#include "base/clock.h"
#include "proto/message.h"

void apply_report(ApplyState *state)
{
    const Position *position = &state->target->position;

    /* A copy is always for the cut right after the target's position. */
    if (position->sequence != state->first.sequence || position->epoch != state->first.epoch) {
        snapshot_store_remove_copies(state->snapshots);
    }
    seed_pass(&state->snapshots->seed, state->runner, position);
    Pb__Report *report = runner_edit(state->runner);
    position_to_message(position, report->position);
    if (state->states_changed) {
        table_states_report(state->states, report);
        state->states_changed = false;
    }
    const bool has_recovered = retry_state_has_recovered(state->retry, position->sequence, report->n_needs_load > 0);
    if (has_recovered) {
        g_clear_pointer(&report->failed_table, message_free);
    }
    runner_publish(state->runner);
    trail_receiver_acknowledge(state->receiver, position);
    if (has_recovered) {
        runner_recovered(state->runner);
    }
}

bool apply_read_states(ApplyState *state, const Pb__Cut *cut, GError **error)
{
    TableStates *states = table_states_read(state->target, cut, error);

    if (states != NULL) {
        g_clear_pointer(&state->states, table_states_free);
        state->states = states;
        state->states_changed = true;
    }
    return states != NULL;
}

bool apply_flush(ApplyState *state, bool rereads, GError **error)
{
    bool has_discards = false;

    return applier_flush(state->applier, error) && discarder_flush(state->discarder, &has_discards, error) &&
           (!(rereads || has_discards) || apply_read_states(state, state->states->cut, error));
}

/* A heartbeat says that the tables are up to date, so none is written while a table needs a load. */
static const Heartbeat *heartbeat_to_write(ApplyState *state)
{
    if (state->heartbeat.committed_us != 0 && !table_states_all_live(state->states)) {
        state->heartbeat.committed_us = 0;
    }
    return &state->heartbeat;
}

static void start_next_batch(ApplyState *state)
{
    state->first_taken = 0;
    state->heartbeat.committed_us = 0;
    apply_report(state);
}

static bool call_dispatcher(ApplyState *state, bool (*call)(BatchDispatcher *, GError **), GError **error)
{
    const uint64_t committed = state->target->position.sequence;
    const bool ok = !apply_has_busy_workers(state) || call(state->dispatcher, error);

    if (state->target->position.sequence != committed) {
        apply_report(state);
    }
    return ok;
}

bool apply_poll_workers(ApplyState *state, GError **error)
{
    return call_dispatcher(state, batch_dispatcher_poll, error);
}

bool apply_wait_for_workers(ApplyState *state, GError **error)
{
    return call_dispatcher(state, batch_dispatcher_wait, error);
}

bool apply_commit(ApplyState *state, GError **error)
{
    Target *target = state->target;

    if (!apply_wait_for_workers(state, error)) {
        return false;
    }
    if (state->first_taken == 0) {
        return true;
    }
    if (!apply_flush(state, false, error) ||
        !target->driver->commit(target, &state->current, heartbeat_to_write(state), error)) {
        return false;
    }
    start_next_batch(state);
    return true;
}

/* What has been written on the loop's own connection can only be committed there. */
static bool may_use_workers(const ApplyState *state)
{
    return state->first_taken != 0 && !state->target->in_transaction &&
           retry_state_allows_workers(state->retry, state->first_taken, clock_ms());
}

static bool give_to_worker(ApplyState *state, GError **error)
{
    if (!batch_dispatcher_give(state->dispatcher, &state->applier->batch, &state->current, heartbeat_to_write(state),
                               error)) {
        return false;
    }
    start_next_batch(state);
    return true;
}

bool apply_offer_batch(ApplyState *state, GError **error)
{
    return state->dispatcher == NULL || !batch_dispatcher_wants(state->dispatcher, state->applier->batch) ||
           !may_use_workers(state) || give_to_worker(state, error);
}

bool apply_end_batch(ApplyState *state, GError **error)
{
    if (apply_has_busy_workers(state) && may_use_workers(state)) {
        return give_to_worker(state, error);
    }
    return state->first_taken == 0 || apply_commit(state, error);
}
