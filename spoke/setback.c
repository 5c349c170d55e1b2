#include "spoke/setback.h"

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
    setback->load_failed = false;
    return true;
}
