/* Works out a table change from an event that describes the whole table: what the table is now, and whether its rows on
 * the spokes can stay. It uses only the plan and the event. No I/O.
 *
 * If those two are not enough, the table is "lost": its changes are left out until a poll has read it, and it is then
 * copied again. */
#pragma once

#include "capture/ddl/ddl_event.h"
#include "proto/plan.pb-c.h"

/* The plan's table `before` as the event describes it, with its definition; or else a lost copy of `before`. */
Pb__Table *table_change_from_event(const Pb__Plan *plan, const Pb__Table *before, const DdlEvent *event);
Pb__Table *table_change_lose(const Pb__Table *before);

/* The steps that partial_change.h and column_change.h share. */

/* Whether another column had that name. The configuration names columns, so it then means something else. */
bool table_change_takes_name(const Pb__Column *column, const Pb__Table *before);
/* Requests a load unless no leaf was rewritten, each new leaf was empty, and the rows of each leaf that is gone can be
 * found by its bounds. Adds those bounds to the change. Returns false if the table is lost. */
bool table_change_compare_leaves(const Pb__Plan *plan, Pb__Table *table, const Pb__Table *before,
                                 const DdlEvent *event);
/* Requests a load if rows may now have other spokes or other mapped values. False if the rule no longer compiles. */
bool table_change_check_rule(const Pb__Plan *plan, Pb__Table *table, const Pb__Table *before);
/* Adds the enum whose labels begin at the row `first` of column_enums.sql. */
void table_change_add_enum(Pb__TableDefinition *definition, const Rows *labels, int first);
