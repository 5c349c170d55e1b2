#include "target/apply/retry_state.h"

enum {
    MIN_SERIAL_MS = 1000,
    MAX_SERIAL_MS = 300000,
    RESET_AFTER_MS = 60000,
};

void retry_state_stop_workers(RetryState *retry, uint64_t last_taken, int64_t now_ms)
{
    const bool is_long_ago = now_ms > retry->serial_until_ms + RESET_AFTER_MS;

    retry->serial_ms = CLAMP(is_long_ago ? 0 : 2 * retry->serial_ms, MIN_SERIAL_MS, MAX_SERIAL_MS);
    retry->serial_until = last_taken;
    retry->serial_until_ms = now_ms + retry->serial_ms;
}

bool retry_state_add_failure(RetryState *retry, const FailurePoint *point)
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

bool retry_state_has_recovered(RetryState *retry, uint64_t committed, bool needs_load)
{
    if (committed < retry->failed_at || (retry->load_failed && needs_load)) {
        return false;
    }
    retry->failed_at = 0;
    retry->is_skippable = false;
    retry->load_failed = retry->lacks_objects = retry->lacks_identity = false;
    return true;
}
