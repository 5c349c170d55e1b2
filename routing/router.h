/* Sends each record of a source to the spokes that it concerns, under one cut's plan. No I/O; one thread.
 *
 * An update is judged on its old and its new row, for each spoke: in both, it stays an update; in the old alone, it
 * becomes a delete that carries only the identity; in the new alone, an insert of the whole row. What it writes for a
 * transaction depends on nothing but that transaction, the plan and the row store, but for the time on a mark. */
#pragma once

#include "routing/follow/stored_tables.h"
#include "routing/output/change_counts.h"
#include "trail/block_builder.h"

typedef struct Router Router;

typedef struct {
    /* Is called for each mark, before the mark goes to the spokes. */
    bool (*notice)(void *context, const Record *record, const Position *position, GError **error);
    void *context;
    ChangeCounts *counts; /* may be NULL */
} RouterObserver;

/* `outputs` has a packer for each spoke of the plan. The cut, the packers and the store must outlive the router. The
 * cut `is_new` unless the store has been past it. */
Router *router_new(Pb__Cut *cut, bool is_new, BlockBuilder *const *outputs, RowStore *store,
                   const RouterObserver *observer, GError **error);
void router_free(Router *router);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Router, router_free)

/* Takes over a partial cut, advances the router's cut by it, and compiles only the rules of the changed tables. After a
 * failure, free the router. */
MUST_CHECK bool router_take_partial_cut(Router *router, Pb__Cut *partial, bool is_new, GError **error);
/* Routes the records of a block that does not describe. Where a change cannot be judged, its table is told to await a
 * load. */
MUST_CHECK bool router_route(Router *router, const BlockHead *head, Cursor records, GError **error);
/* Valid until more is routed. */
StoredTables *router_stored_tables(const Router *router);
/* Gives each spoke its own view of the cut: the tables, the snapshot if it loads from it, and nothing of rules or other
 * spokes. */
MUST_CHECK bool router_send_cut(Router *router, const Position *position, GError **error);
