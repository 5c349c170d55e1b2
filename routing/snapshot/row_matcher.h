/* Finds the spokes of each row of one table in a snapshot: by its rule, and by the rows of its givers, which must have
 * been judged before. One thread. */
#pragma once

#include "routing/follow/link_graph.h"

typedef struct RowMatcher RowMatcher;

/* Borrows the kinship, which is of the ruling's plan; it may be NULL for a table that has no givers. */
RowMatcher *row_matcher_new(const TableRule *table_rule, LinkGraph *graph, GError **error);
void row_matcher_free(RowMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowMatcher, row_matcher_free)

/* Adds the indexes of the columns that it reads to an array of uint32_t, which stays ascending and has each once. */
void row_matcher_add_columns(const RowMatcher *matcher, GArray *columns);
/* Fails as rule_match() does. The set is valid until the next row of that kinship. */
MUST_CHECK bool row_matcher_match(RowMatcher *matcher, const Value *row, SpokeSet *set);
