/* What a schema change makes of a plan's table, and whether its rows on the spokes can stay. No I/O. */
#pragma once

#include "capture/ddl/ddl_event.h"
#include "proto/plan.pb-c.h"

/* The plan's table `before` as it is described, with its definition. If that cannot be told from the plan and the
 * description alone, it is a copy of `before` that is lost. */
Pb__Table *ddl_diff_follow(const Pb__Plan *plan, const Pb__Table *before, DdlEvent *description);

/* For a table that was read from the catalog, with no description in between. */
Pb__LoadReason ddl_diff_find_rewrite(const Pb__Table *table, const Pb__Table *before);

/* The steps that partial_diff.h shares. */

/* A copy of `before` that is lost. */
Pb__Table *ddl_diff_lose(const Pb__Table *before);
/* NO_LOAD if no leaf has been rewritten, each that has come was empty, and each that has gone can be vacated. Adds the
 * bounds of those. */
Pb__LoadReason ddl_diff_follow_leaves(Pb__Table *table, const Pb__Table *before, DdlEvent *description);
/* Sets `needs_load` if rows may have changed spokes or mapped values. False if the rule no longer fits. */
bool ddl_diff_judge_routes(const Pb__Plan *plan, Pb__Table *table, const Pb__Table *before);
/* Adds the enum whose labels begin at that row of an answer to column_enums.sql. */
void ddl_diff_need_enum(Pb__TableDefinition *definition, const PGresult *enums, int first);
/* Whether it has gained a leaf with rows, whose columns another entry may have guarded. Only the poll can tell that. */
bool ddl_diff_doubts_leaves(const Pb__Plan *plan, const Pb__Table *table, const Pb__Table *before);
