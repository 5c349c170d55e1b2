/* Turns a bound rule into look-ups. The cost of a row then depends on the spokes that it goes to, not on the number of
 * all spokes. */
#pragma once

#include "routing/compile/selector.h"

/* Selects those of `spokes` for which `condition` holds. The selector fails whenever the condition does, but may also
 * fail when the condition does not. `spokes` must live as long as the arena. */
const Selector *index_planner_plan(Arena *arena, const Expression *condition, SpokeSet spokes);
