#include "hub/snapshot/snapshot_state.h"

#include "base/clock.h"
#include "base/latch.h"

enum {
    GATHER_MS = 1000,
    FIRST_RETRY_MS = 200,
    LONGEST_RETRY_MS = 10000,
    MOST_HALVINGS = 10
};

/* An event that is not listed is not possible. */
static const SnapshotPhase NEXT[SNAPSHOT_PHASES][SNAPSHOT_EVENTS] = {
    [SNAPSHOT_REQUESTED][SNAPSHOT_ON_WITHDRAW] = SNAPSHOT_DONE,
    [SNAPSHOT_REQUESTED][SNAPSHOT_ON_CUT] = SNAPSHOT_CUT_ARRIVED,
    [SNAPSHOT_REQUESTED][SNAPSHOT_ON_FAIL] = SNAPSHOT_FAILED,
    [SNAPSHOT_CUT_ARRIVED][SNAPSHOT_ON_NOTHING_TO_ROUTE] = SNAPSHOT_DONE,
    [SNAPSHOT_CUT_ARRIVED][SNAPSHOT_ON_START] = SNAPSHOT_ROUTING,
    [SNAPSHOT_CUT_ARRIVED][SNAPSHOT_ON_FAIL] = SNAPSHOT_FAILED,
    [SNAPSHOT_ROUTING][SNAPSHOT_ON_ALL_ROUTED] = SNAPSHOT_SERVING,
    [SNAPSHOT_ROUTING][SNAPSHOT_ON_FAIL] = SNAPSHOT_FAILED,
    [SNAPSHOT_SERVING][SNAPSHOT_ON_ALL_APPLIED] = SNAPSHOT_DONE,
};

bool snapshot_state_is_active(const SnapshotState *state)
{
    return state->phase >= SNAPSHOT_REQUESTED && state->phase <= SNAPSHOT_ROUTING;
}

bool snapshot_state_is_requested(const SnapshotState *state, uint64_t id)
{
    return state->phase == SNAPSHOT_REQUESTED && state->id == id;
}

bool snapshot_state_request(SnapshotState *state, uint64_t id, Pb__Purpose purpose)
{
    if (snapshot_state_is_active(state)) {
        return false;
    }
    *state = (SnapshotState){SNAPSHOT_REQUESTED, id, purpose, .failures = state->failures};
    return true;
}

bool snapshot_state_advance(SnapshotState *state, SnapshotEvent event, int64_t now_ms)
{
    const SnapshotPhase next = NEXT[state->phase][event];

    if (next == SNAPSHOT_NONE) {
        return false;
    }
    state->phase = next;
    if (next == SNAPSHOT_FAILED) {
        state->retry_at_ms = now_ms + clock_backoff(state->failures++, FIRST_RETRY_MS, LONGEST_RETRY_MS);
    } else if (!snapshot_state_is_active(state)) {
        state->failures = 0;
    }
    return true;
}

int64_t snapshot_state_choose(SnapshotState *state, const SnapshotNeeds *needs, int64_t now_ms, Pb__Purpose *purpose)
{
    const bool is_free = needs->capture_is_ready && !snapshot_state_is_active(state);
    /* A fill comes first, because the spokes need a load after it. But if it has failed, a load may report why. */
    const bool fill_failed = state->phase == SNAPSHOT_FAILED && state->purpose == PB__PURPOSE__ROW_STORE_FILL;
    const bool fills = needs->row_store_lacks_tables && !(fill_failed && needs->a_spoke_needs_load);

    if (!is_free || !needs->rules_in_force || !(fills || needs->a_spoke_needs_load)) {
        state->wanted_since_ms = 0;
        *purpose = PB__PURPOSE__RULE_CHANGE;
        return is_free && !needs->rules_in_force && needs->rules_are_prepared ? 0 : WAIT_FOREVER;
    }
    state->wanted_since_ms = state->wanted_since_ms != 0 ? state->wanted_since_ms : now_ms;
    /* Spokes that start at about the same time should share one scan of the source. */
    const int64_t gathered_ms = fills || needs->all_spokes_reported ? 0 : state->wanted_since_ms + GATHER_MS;
    *purpose = fills ? PB__PURPOSE__ROW_STORE_FILL : PB__PURPOSE__LOAD;
    return MAX(MAX(state->retry_at_ms, gathered_ms) - now_ms, 0);
}

/* One table whose loads keep failing must not block the others. So each retry takes fewer tables, and other ones. */
size_t snapshot_state_choose_tables(const SnapshotState *state, size_t total, size_t *first)
{
    const size_t count = MAX(MIN(total, TABLES_PER_SNAPSHOT) >> MIN(state->failures, MOST_HALVINGS), 1);

    *first = state->failures * count % total;
    return count;
}
