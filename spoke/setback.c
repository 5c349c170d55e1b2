#include "spoke/setback.h"

enum {
    SHORTEST_REST_MS = 1000,
    LONGEST_REST_MS = 300000,
    FORGIVEN_AFTER_MS = 60000,
};

void setback_go_alone(Setback *setback, uint64_t last_taken, int64_t now_ms)
{
    const bool is_forgiven = now_ms > setback->alone_until_ms + FORGIVEN_AFTER_MS;

    setback->rest_ms = CLAMP(is_forgiven ? 0 : 2 * setback->rest_ms, SHORTEST_REST_MS, LONGEST_REST_MS);
    setback->alone_until = last_taken;
    setback->alone_until_ms = now_ms + setback->rest_ms;
}

bool setback_take(Setback *setback, const Standstill *standstill)
{
    const ApplyMode mode = setback_mode(setback, standstill->last_taken);
    const bool has_taken = standstill->first_taken != 0;

    if (has_taken && standstill->blamed == 0 && mode != APPLY_IN_ORDER) {
        setback->mode = mode == APPLY_COLLAPSED ? APPLY_INDEXED_IN_ORDER : APPLY_IN_ORDER;
        setback->mode_until = standstill->last_taken;
        return true;
    }
    if (has_taken && standstill->blamed > standstill->first_taken && setback->commit_before != standstill->blamed) {
        setback->commit_before = standstill->blamed;
        return true;
    }
    setback->failed_at =
        standstill->blamed != 0 ? standstill->blamed : MAX(standstill->last_taken, standstill->committed + 1);
    setback->is_skippable = standstill->is_refusal;
    return false;
}

bool setback_is_overcome(Setback *setback, uint64_t committed, bool awaits_load)
{
    if (committed < setback->failed_at || (setback->load_failed && awaits_load)) {
        return false;
    }
    setback->failed_at = 0;
    setback->is_skippable = false;
    setback->load_failed = setback->lacks_objects = setback->lacks_identity = false;
    return true;
}
