/* Commits the changes that the apply loop has taken, itself or through the workers, and reports them to the hub. */
#pragma once

#include "spoke/apply_state.h"

/* Sends the hub the position, and the tables' states if they have changed. */
void apply_report(ApplyState *state);
/* Replaces `states`, and so forgets all descriptions of the target's tables. */
MUST_CHECK bool apply_read_states(ApplyState *state, const Pb__Cut *cut, GError **error);
/* Writes the batch and the discards. With `rereads`, it then calls apply_read_states() in any case. */
MUST_CHECK bool apply_flush(ApplyState *state, bool rereads, GError **error);

/* These are for use between transactions. */

/* Returns once all that was taken is committed. */
MUST_CHECK bool apply_commit(ApplyState *state, GError **error);
/* Gives the batch to a worker, if it is large enough. */
MUST_CHECK bool apply_offer_batch(ApplyState *state, GError **error);
/* Gives the batch to a worker if others are busy, and otherwise commits it. */
MUST_CHECK bool apply_end_batch(ApplyState *state, GError **error);

/* Reports what the workers have committed. */
MUST_CHECK bool apply_poll_workers(ApplyState *state, GError **error);
/* Waits until they have committed everything. It must precede any use of the loop's own connection. */
MUST_CHECK bool apply_wait_for_workers(ApplyState *state, GError **error);

static inline bool apply_has_busy_workers(const ApplyState *state)
{
    return state->dispatcher != NULL && batch_dispatcher_is_busy(state->dispatcher);
}
