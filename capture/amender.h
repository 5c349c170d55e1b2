/* What a schema change makes of a plan's table, and whether its rows on the spokes can stay. No I/O. */
#pragma once

#include "capture/description.h"
#include "proto/plan.pb-c.h"

/* The plan's table `before` as it is described, with its definition. If that cannot be told from the plan and the
 * description alone, it is a copy of `before` that is lost. */
Pb__Table *amender_follow(const Pb__Plan *plan, const Pb__Table *before, Description *description);

/* For a table that was read from the catalog, with no description in between. */
bool amender_suspects_rewrite(const Pb__Table *table, const Pb__Table *before);
