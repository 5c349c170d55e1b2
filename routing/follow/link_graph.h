/* All links between the tables of a plan. One thread. */
#pragma once

#include "routing/follow/follow_link.h"

/* Arrays of FollowLink. */
typedef struct {
    GPtrArray *to_anchors;
    GPtrArray *to_dependents;
} TableLinks;

typedef struct {
    const Pb__Plan *plan;
    TableLinks *tables;      /* for each table of the plan */
    GPtrArray *links;        /* owns them all */
    FollowFilter filters[2]; /* for each Moment */
    RowStore *scratch;
} LinkGraph;

/* Borrows the plan. The links have no maps yet. */
LinkGraph *link_graph_new(const Pb__Plan *plan, GError **error);
void link_graph_free(LinkGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkGraph, link_graph_free)

/* The spokes that get a row of the table `index`, of those for which its rule holds. The result is valid until the next
 * call for the same moment. */
SpokeSet link_graph_narrow(LinkGraph *graph, uint32_t index, const Value *row, SpokeSet by_rule, Moment moment);

/* --- For a snapshot, in which each table comes after its anchors */

/* Opens the counts that the `wanted` tables need, in a scratch store in `directory`. `wanted` has a flag for each
 * table, or is NULL for all. No store is made if none of them has an anchor. */
void link_graph_use_scratch(LinkGraph *graph, const bool *wanted, const char *directory);
/* Like link_graph_narrow(), and also counts the row for its dependent tables. */
SpokeSet link_graph_route_row(LinkGraph *graph, uint32_t index, const Value *row, SpokeSet by_rule);
/* Fails if the scratch store has failed, which makes earlier results wrong. */
MUST_CHECK bool link_graph_check(const LinkGraph *graph, GError **error);
/* Sets the flag of each column of that table that a link reads. */
void link_graph_choose_columns(const LinkGraph *graph, uint32_t index, bool *is_read);
