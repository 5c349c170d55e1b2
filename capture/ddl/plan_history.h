/* The plan as it stands at the stream's position: that of the last cut, with the amendments since. No I/O. */
#pragma once

#include "capture/ddl/ddl_event.h"
#include "proto/plan.pb-c.h"

typedef struct PlanHistory PlanHistory;

/* Takes over the cut, which may be NULL. */
PlanHistory *plan_history_new(Pb__Cut *cut);
void plan_history_free(PlanHistory *history);

/* NULL before the first. Valid until the next change. */
const Pb__Cut *plan_history_cut(const PlanHistory *history);

/* For an event in the transaction that commits at `lsn`: whether it amends the plan's table of that index. */
bool plan_history_amend(PlanHistory *history, uint32_t index, DdlEvent *description, uint64_t lsn);
/* Once that transaction has ended, at `lsn`: whether there were amendments. If so, the cut is now one that has them. */
bool plan_history_close(PlanHistory *history, uint64_t lsn);

/* Takes over a cut from the catalog, whose reading began when the log stood at `read_lsn`. Tables that were amended
 * after that stay as they are, and those that may have been rewritten unannounced are marked. */
void plan_history_take(PlanHistory *history, Pb__Cut *cut, uint64_t read_lsn);

/* Gives a table what only the stream knows of it, and the catalog does not. */
void plan_history_carry(Pb__Table *table, const Pb__Table *before);
/* Whether a table from the catalog differs from `before` only in what its definition would mend. */
bool plan_history_lacks_structure(const Pb__Table *table, const Pb__Table *before);
