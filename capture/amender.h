/* What a schema change makes of a plan's table, and whether its rows on the spokes can stay. No I/O. */
#pragma once

#include "capture/description.h"
#include "proto/plan.pb-c.h"

/* The plan's table `before` as it is described, with its definition. If that cannot be told from the plan and the
 * description alone, it is a copy of `before` that is lost. */
Pb__Table *amender_follow(const Pb__Plan *plan, const Pb__Table *before, Description *description);

/* For a table that was read from the catalog, with no description in between. */
bool amender_suspects_rewrite(const Pb__Table *table, const Pb__Table *before);

/* The steps that partial_amender.h shares. */

/* A copy of `before` that is lost. */
Pb__Table *amender_lose(const Pb__Table *before);
/* Whether no leaf has been rewritten, each that has come was empty, and each that has gone can be vacated. Adds the
 * bounds of those. */
bool amender_follow_leaves(Pb__Table *table, const Pb__Table *before, Description *description);
/* Sets `needs_load` if rows may have changed spokes or mapped values. False if the rule no longer fits. */
bool amender_judge_routes(const Pb__Plan *plan, Pb__Table *table, const Pb__Table *before);
/* Adds the enum whose labels begin at that row of an answer to column_enums.sql. */
void amender_need_enum(Pb__TableDefinition *definition, const PGresult *enums, int first);
/* Whether it has gained a leaf with rows, whose columns another entry may have guarded. Only the poll can tell that. */
bool amender_doubts_leaves(const Pb__Plan *plan, const Pb__Table *table, const Pb__Table *before);
