/* Finds the spokes of each row of one table in a snapshot, by its rule and its anchors. The rows of the anchor tables
 * must have been matched before. One thread. */
#pragma once

#include "routing/follow/link_graph.h"

typedef struct RowMatcher RowMatcher;

/* Borrows the graph, which must be of the rule's plan. It may be NULL for a table without anchors. */
RowMatcher *row_matcher_new(const TableRule *table_rule, LinkGraph *graph, GError **error);
void row_matcher_free(RowMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowMatcher, row_matcher_free)

/* Adds the indexes of the columns that it reads to an array of uint32_t, which stays sorted and without duplicates. */
void row_matcher_add_columns(const RowMatcher *matcher, GArray *columns);
/* Fails as rule_match() does. The set is valid until the next row is matched with the same graph. */
MUST_CHECK bool row_matcher_match(RowMatcher *matcher, const Value *row, SpokeSet *set);
