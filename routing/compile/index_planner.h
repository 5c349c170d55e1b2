/* Turns a bound rule into lookups, so that a row costs as much as the spokes that it goes to, not all that exist. */
#pragma once

#include "routing/compile/selector.h"

/* Selects those of `spokes` for which `condition` holds. A search may fail where the condition as a whole does not,
 * but never the other way round. `spokes` must live as long as the pool. */
const Selector *index_planner_plan(Arena *arena, const Expression *condition, SpokeSet spokes);
