/* Adds to a plan what targets need in order to check the values that they compute or interpret themselves: generated
 * columns and money. Takes no locks. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Fills in the plan's dependencies, for the columns that spokes get. */
MUST_CHECK bool computed_values_add_dependencies(Database *database, Pb__Plan *plan, const Pb__Plan *previous,
                                                 GError **error);
/* After pg_upgrade: each dependency that is defined in `present` as in `plan` keeps its hash in later plans. */
void computed_values_keep_dependencies(Pb__Plan *plan, const Pb__Plan *present);
/* After that: chooses the generated columns that a snapshot appends to its rows. A comparison gets all that may leave
 * the source. A load gets only those that have dependencies. */
MUST_CHECK bool computed_values_choose_appended(Database *database, Pb__Plan *plan, Pb__Purpose purpose,
                                                GError **error);
/* Whether a target has to compare the table's definition with its own before it trusts the rows that it has. No I/O. */
bool computed_values_concern(const Pb__Plan *plan, const Pb__Table *table);
