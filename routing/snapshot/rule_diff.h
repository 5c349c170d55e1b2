/* Compares the spokes of a row under a former rule and under the present one. No I/O.
 *
 * Spokes are matched by name, and identified by their index in the present plan. The former table must have the same
 * columns. If it is NULL, every row arrives at all its spokes, as in a load. */
#pragma once

#include "routing/compile/plan_rules.h"
#include "routing/snapshot/row_matcher.h"

typedef enum {
    NEW_SPOKES_COUNT,
    NEW_SPOKES_SKIP, /* they get a load instead */
} NewSpokes;

/* An array with a value for each spoke: the hash of the former rule if the spoke's rows may differ now, and otherwise
 * 0. With NEW_SPOKES_COUNT, a new spoke has the hash of the present rule. */
uint64_t *table_rules_changes(const TableRule *former, const TableRule *present, NewSpokes new_spokes);
/* Whether any of those values is not 0. */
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

/* The sets are valid until the next row is matched. */
typedef struct {
    SpokeSet present; /* where it belongs now */
    SpokeSet arriving;
    SpokeSet leaving;
} RowDiff;

/* Fails as rule_match() does. */
MUST_CHECK bool rule_diff_match(RuleDiff *diff, const Value *row, RowDiff *row_diff);
