/* Finds the spokes of each row of one table in a snapshot: by its rule, and by the rows of its givers, which must have
 * been judged before. One thread. */
#pragma once

#include "routing/kinship.h"

typedef struct Judge Judge;

/* Borrows the kinship, which is of the ruling's plan; it may be NULL for a table that has no givers. */
Judge *judge_new(const Ruling *ruling, Kinship *kinship, GError **error);
void judge_free(Judge *judge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Judge, judge_free)

/* Adds the indexes of the columns that it reads to an array of uint32_t, which stays ascending and has each once. */
void judge_add_columns(const Judge *judge, GArray *columns);
/* Fails as routes_match() does. The set is valid until the next row of that kinship. */
MUST_CHECK bool judge_row(Judge *judge, const Value *row, SpokeSet *set);
