/* The apply loop's handling of all that changes the plan: cuts, table changes and gaps in the trail. */
#pragma once

#include "spoke/apply_state.h"

/* The trail no longer has the changes after the target's position, so every table needs a load. */
MUST_CHECK bool apply_gap(ApplyState *state, const BlockHead *head, GError **error);
/* Call for each transaction that the trail names. Checks that the target's last transaction is one of them. */
MUST_CHECK bool apply_confirm_history(ApplyState *state, uint64_t sequence, int64_t time_us, GError **error);
MUST_CHECK bool apply_cut(ApplyState *state, const Pb__Cut *cut, const Position *position, GError **error);
/* Whether `last_cut` only changes a few tables that the target already has under their names, as after most DDL. */
bool apply_is_small_cut(const ApplyState *state, const Position *position);
/* For such a cut, in place of origin_check_cut() and apply_cut(). It runs no statement for the other tables. */
MUST_CHECK bool apply_small_cut(ApplyState *state, const Position *position, GError **error);
MUST_CHECK bool apply_table_change(ApplyState *state, const Record *record, GError **error);
/* For a transaction that begins while `is_reconciled` is false. */
MUST_CHECK bool apply_reconcile_late(ApplyState *state, GError **error);
