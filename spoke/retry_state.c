#include "spoke/retry_state.h"

enum {
    SHORTEST_REST_MS = 1000,
    LONGEST_REST_MS = 300000,
    FORGIVEN_AFTER_MS = 60000,
};

void retry_state_go_alone(RetryState *retry, uint64_t last_taken, int64_t now_ms)
{
    const bool is_forgiven = now_ms > retry->alone_until_ms + FORGIVEN_AFTER_MS;

    retry->rest_ms = CLAMP(is_forgiven ? 0 : 2 * retry->rest_ms, SHORTEST_REST_MS, LONGEST_REST_MS);
    retry->alone_until = last_taken;
    retry->alone_until_ms = now_ms + retry->rest_ms;
}

bool retry_state_take(RetryState *retry, const FailurePoint *point)
{
    const ApplyMode mode = retry_state_mode(retry, point->last_taken);
    const bool has_taken = point->first_taken != 0;

    if (has_taken && point->blamed == 0 && mode != APPLY_IN_ORDER) {
        retry->mode = mode == APPLY_COLLAPSED ? APPLY_INDEXED_IN_ORDER : APPLY_IN_ORDER;
        retry->mode_until = point->last_taken;
        return true;
    }
    if (has_taken && point->blamed > point->first_taken && retry->commit_before != point->blamed) {
        retry->commit_before = point->blamed;
        return true;
    }
    retry->failed_at = point->blamed != 0 ? point->blamed : MAX(point->last_taken, point->committed + 1);
    retry->is_skippable = point->is_refusal;
    return false;
}

bool retry_state_is_overcome(RetryState *retry, uint64_t committed, bool awaits_load)
{
    if (committed < retry->failed_at || (retry->load_failed && awaits_load)) {
        return false;
    }
    retry->failed_at = 0;
    retry->is_skippable = false;
    retry->load_failed = retry->lacks_objects = retry->lacks_identity = false;
    return true;
}
