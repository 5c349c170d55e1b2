/* The plan at the stream's position: that of the last cut, with the table changes since. No I/O.
 *
 * This is capture's one owner of the plan. The stream's thread changes and reads it. Any other thread may only call
 * current_plan_copy(). */
#pragma once

#include "capture/ddl/ddl_event.h"
#include "proto/plan.pb-c.h"

typedef struct CurrentPlan CurrentPlan;

/* Takes over the trail's last cut, which is NULL in a new epoch. */
CurrentPlan *current_plan_new(Pb__Cut *cut);
void current_plan_free(CurrentPlan *current);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CurrentPlan, current_plan_free)

/* NULL before the first. Valid until the next change. It has an edit if it can be written as a partial cut. */
const Pb__Cut *current_plan_cut(const CurrentPlan *current);

/* For an event in the transaction that commits at `lsn`. Returns whether it has changed the table at that index. */
bool current_plan_apply_event(CurrentPlan *current, uint32_t index, const DdlEvent *event, uint64_t lsn);
/* Takes over a table that column_change_read() has made of the one at that index. It is like an event's at `lsn`. */
void current_plan_change_columns(CurrentPlan *current, uint32_t index, Pb__Table *table, uint64_t lsn);
/* For the commit that ends at `lsn`. Returns whether the transaction has changed tables. If so, there is a new cut. */
bool current_plan_commit(CurrentPlan *current, uint64_t lsn);

typedef struct {
    uint32_t index;       /* in the current plan */
    uint64_t column_hash; /* in the cut */
} ColumnsInCut;

/* Without the event trigger: a ColumnsInCut for each table that has other columns in a cut from the catalog, and is
 * replicated by the same rules there. */
GArray *current_plan_find_column_changes(const CurrentPlan *current, const Pb__Cut *cut);
/* Takes over a cut that was read from the catalog when the log stood at `read_lsn`. A table that an event has changed
 * since then stays as it is. A table whose rows may have changed without an event needs a load. */
void current_plan_take_cut(CurrentPlan *current, Pb__Cut *cut, uint64_t read_lsn);

/* A copy of the plan. NULL if it has not changed since the last copy, or has taken fewer than `cuts` cuts. */
Pb__Plan *current_plan_copy(CurrentPlan *current, uint64_t cuts);
