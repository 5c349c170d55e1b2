/* Sends each record of a source to the spokes that it concerns, under the plan of one cut. One thread; no I/O but
 * through the row store.
 *
 * A change is routed at once by its old and new row (see output/row_move.h), or at the commit (see
 * follow/commit_router.h). The output depends only on the transaction, the plan and the row store, except for the time
 * on a mark. So the hub can route a transaction again after a crash. */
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

/* `outputs` has a builder for each spoke of the plan. The cut, the builders and the store must outlive the router.
 * `is_new` is false if the row store has already been used under this cut. */
Router *router_new(Pb__Cut *cut, bool is_new, BlockBuilder *const *outputs, RowStore *store,
                   const RouterObserver *observer, GError **error);
void router_free(Router *router);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Router, router_free)

/* Takes over a partial cut, advances the router's cut by it, and compiles only the rules of the changed tables. After a
 * failure, free the router. */
MUST_CHECK bool router_take_partial_cut(Router *router, Pb__Cut *partial, bool is_new, GError **error);
/* Routes the records of a block that is not a cut. If the spokes of a change cannot be found, all spokes are told that
 * its table needs to be copied. */
MUST_CHECK bool router_route(Router *router, const BlockHead *head, Cursor records, GError **error);
/* Valid until more is routed. */
StoredTables *router_stored_tables(const Router *router);
/* Sends each spoke its own view of the cut. */
MUST_CHECK bool router_send_cut(Router *router, const Position *position, GError **error);
