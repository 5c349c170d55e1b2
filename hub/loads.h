/* Decides when a source takes a snapshot, and for whom: connected spokes' awaiting tables join the next cut, and one
 * snapshot is copied at a time. */
#pragma once

#include "hub/estate.h"

/* Returns in how many milliseconds to call it again even if nothing changes, or WAIT_FOREVER. */
int64_t loads_review(HubSource *source);
/* The source's last cut has just been routed: if it is the one that was asked for, starts relaying its snapshot. */
void loads_take_cut(HubSource *source);

/* Whether a snapshot is asked for or being copied. */
bool loads_are_active(const HubSource *source);
/* Of all loads under way. */
Pb__LoadProgress loads_progress(const Estate *estate);
