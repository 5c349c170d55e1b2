/* Judges a row under a former rule and the present one: where it arrives, and where it leaves. No I/O.
 *
 * Spokes are matched by name, and given by their index in the present plan. The former table is NULL if it was not
 * replicated, and otherwise has the same columns. */
#pragma once

#include "routing/compile/plan_rules.h"
#include "routing/snapshot/row_matcher.h"

typedef enum {
    NEW_SPOKES_COUNT,
    NEW_SPOKES_SKIP, /* they get a whole load instead */
} NewSpokes;

/* For each spoke, the hash of the former rule if its subset may differ now, and otherwise 0. A spoke that is new, where
 * those count, has its present one. */
uint64_t *table_rules_changes(const TableRule *former, const TableRule *present, NewSpokes new_spokes);
/* Whether that is so for any. */
bool table_rules_differ(const TableRule *former, const TableRule *present, NewSpokes new_spokes);

typedef struct RuleDiff RuleDiff;

/* As for row_matcher_new(). */
typedef struct {
    LinkGraph *former;
    LinkGraph *present;
} LinkGraphs;

RuleDiff *rule_diff_new(const TableRule *former, const TableRule *present, LinkGraphs graphs, GError **error);
void rule_diff_free(RuleDiff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RuleDiff, rule_diff_free)

/* The indexes of the columns that either rule reads. */
GArray *rule_diff_columns(const RuleDiff *diff);
/* The sets are valid until the next row is judged. */
typedef struct {
    SpokeSet present; /* where it belongs now */
    SpokeSet arriving;
    SpokeSet leaving;
} RowDiff;

/* Fails as rule_match() does. */
MUST_CHECK bool rule_diff_match(RuleDiff *diff, const Value *row, RowDiff *row_diff);
