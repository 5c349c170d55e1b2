/* The bonds between a plan's tables. By itself it judges the rows of a snapshot, whose tables come in the order of
 * their ranks; the keeper also uses it for changes. One thread. */
#pragma once

#include "routing/follow/follow_link.h"

typedef struct {
    GPtrArray *to_anchors; /* of Bond, like `gives` */
    GPtrArray *is_anchor;
} TableLinks;

typedef struct {
    const Pb__Plan *plan;
    TableLinks *tables; /* for each of the plan's */
    GPtrArray *links;   /* owns them all */
    LinkWorkspace *workspace;
    RowStore *scratch;
} LinkGraph;

/* Borrows the plan. Its bonds have no drawers yet. */
LinkGraph *link_graph_new(const Pb__Plan *plan, GError **error);
void link_graph_free(LinkGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkGraph, link_graph_free)

/* For a snapshot: has the tables that are `wanted`, a flag for each or NULL for all, take their spokes through a store
 * of its own. That is made in `directory`, if any of them has a giver. */
void link_graph_use_scratch(LinkGraph *graph, const bool *wanted, const char *directory);
/* Narrows `set`, the spokes for which the rule of the plan's table `index` holds, to those that get the row, and counts
 * it for the tables that take from it. The result is valid until the next call. */
SpokeSet link_graph_route_row(LinkGraph *graph, uint32_t index, const Value *row, SpokeSet set);
/* Whether all that it has said is to be relied on. */
MUST_CHECK bool link_graph_check(const LinkGraph *graph, GError **error);
/* Sets the flag of each column of that table which its bonds read. */
void link_graph_choose_columns(const LinkGraph *graph, uint32_t index, bool *is_read);
