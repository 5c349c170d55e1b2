#include "base/clock.h"
#include "proto/message.h"
#include "spoke/apply_state.h"

void apply_report(ApplyState *state)
{
    Pb__Report *report = runner_edit(state->context.runner);

    position_to_message(&state->target->position, report->position);
    if (state->states_changed) {
        table_states_report(state->states, report);
        state->states_changed = false;
    }
    const bool is_past =
        retry_state_is_overcome(state->retry, state->target->position.sequence, report->n_needs_load > 0);
    if (is_past) {
        g_clear_pointer(&report->failed_table, message_free);
    }
    runner_publish(state->context.runner);
    trail_receiver_acknowledge(state->receiver, &state->target->position);
    if (is_past) {
        runner_recovered(state->context.runner);
    }
}

bool apply_read_roster(ApplyState *state, const Pb__Cut *cut, GError **error)
{
    TableStates *states = table_states_read(state->target, state->context.policy, cut, error);

    if (states != NULL) {
        g_clear_pointer(&state->states, table_states_free);
        state->states = states;
        state->states_changed = true;
    }
    return states != NULL;
}

bool apply_flush(ApplyState *state, bool looks_afresh, GError **error)
{
    bool has_discards = false;

    return applier_flush(state->applier, error) && discarder_flush(state->discarder, &has_discards, error) &&
           (!(looks_afresh || has_discards) || apply_read_roster(state, state->states->cut, error));
}

/* It would claim that the tables are up to date. */
static const Heartbeat *heartbeat_to_note(ApplyState *state)
{
    if (state->heartbeat.committed_us != 0 && table_states_awaits_any(state->states)) {
        state->heartbeat.committed_us = 0;
    }
    return &state->heartbeat;
}

static void start_afresh(ApplyState *state)
{
    state->first_taken = 0;
    state->heartbeat.committed_us = 0;
    apply_report(state);
}

static bool consult_crew(ApplyState *state, bool (*consult)(WorkerPool *, GError **), GError **error)
{
    const uint64_t committed = state->target->position.sequence;
    const bool sound = !apply_has_lots(state) || consult(state->pool, error);

    if (state->target->position.sequence != committed) {
        apply_report(state);
    }
    return sound;
}

bool apply_join(ApplyState *state, GError **error)
{
    return consult_crew(state, worker_pool_join, error);
}

bool apply_look(ApplyState *state, GError **error)
{
    return consult_crew(state, worker_pool_look, error);
}

bool apply_commit(ApplyState *state, GError **error)
{
    if (!apply_join(state, error)) {
        return false;
    }
    if (state->first_taken == 0) {
        return true;
    }
    if (!apply_flush(state, false, error) || !pg_note_heartbeat(state->target, heartbeat_to_note(state), error) ||
        !pg_commit(state->target, &state->current, error)) {
        return false;
    }
    start_afresh(state);
    return true;
}

/* What has been sent on the follower's own connection can only be committed there. */
static bool is_for_crew(const ApplyState *state, bool must)
{
    return state->pool != NULL && state->first_taken != 0 && !state->target->in_transaction &&
           ((must && worker_pool_is_busy(state->pool)) ||
            (!must && worker_pool_wants(state->pool, applier_batch(state->applier)))) &&
           retry_state_allows_crew(state->retry, state->first_taken, clock_ms());
}

bool apply_pass_on(ApplyState *state, bool must, GError **error)
{
    if (!is_for_crew(state, must)) {
        return !must || state->first_taken == 0 || apply_commit(state, error);
    }
    if (!worker_pool_take(state->pool, state->applier, &state->current, heartbeat_to_note(state), error)) {
        return false;
    }
    start_afresh(state);
    return true;
}
