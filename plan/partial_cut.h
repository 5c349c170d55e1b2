/* A partial cut has only the tables that differ from the cut before it, and an edit that says where they belong. So a
 * schema change costs the same however many tables the plan has. No I/O.
 *
 * A reader completes each partial cut from the one before. The result has the whole plan, and keeps its `edit`, so that
 * the reader can see which tables have changed. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* Clears what a table says for one cut or one table change only. A partial cut does this to all that it does not have.
 */
void table_forget_change(Pb__Table *table);

/* NULL if the plans differ in more than their tables. Calls table_forget_change() for the tables of `before`. */
Pb__PlanEdit *plan_edit_between(Pb__Plan *before, const Pb__Plan *after);

/* A copy of a complete cut, in the form in which it is passed on: partial if it has an edit, and otherwise whole. */
Pb__Cut *cut_copy_changes(const Pb__Cut *cut);

/* Makes `*last` the complete cut that `next` stands for, and takes over `next`. `*last` is NULL before the first cut.
 * After a partial cut, `*last`, its plan and its unchanged tables keep their addresses.
 * Returns false if `next` is NULL. Fails with ERROR_CORRUPT, and changes nothing, if `next` does not fit `*last`. */
MUST_CHECK bool cut_advance(Pb__Cut **last, Pb__Cut *next, GError **error);
