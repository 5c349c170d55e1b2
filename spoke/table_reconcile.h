/* Decides what a new plan means for each table on the target: it stays live, is altered, takes a rule change, needs a
 * load, is retired, or is refused. All writes are in the target's transaction. */
#pragma once

#include "spoke/table_states.h"

/* For a cut that is new to the target. Fails with ERROR_PROBLEM for a table that cannot be altered, or that has rows
 * which must not be replaced. */
MUST_CHECK bool reconcile_cut(TableStates *states, GError **error);
/* The part of that for one table. */
MUST_CHECK bool reconcile_table(TableStates *states, uint32_t index, GError **error);
/* For one table that a table change has just put into the plan. */
MUST_CHECK bool reconcile_table_change(TableStates *states, uint32_t index, bool was_live, GError **error);
/* For a cut that the target has passed. If capture stopped between a table change and its cut, a live table may be
 * stored with other hashes than that plan has, and needs a load. Sets `*has_changed` if `states` must be read again. */
MUST_CHECK bool reconcile_passed_cut(const TableStates *states, bool *has_changed, GError **error);

/* Whether the table needs a load only for its rows, so that a repair will do. Otherwise its types must be checked. */
bool reconcile_needs_only_rows(const TableStates *states, uint32_t index);
