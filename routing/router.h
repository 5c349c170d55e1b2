/* Sends each record of a source to the spokes that it concerns, under one cut's plan. No I/O; one thread.
 *
 * An update is judged on its old and its new row, for each spoke: in both, it stays an update; in the old alone, it
 * becomes a delete that carries only the identity; in the new alone, an insert of the whole row. What it writes for a
 * transaction depends on nothing but that transaction and the plan. */
#pragma once

#include "proto/record.h"
#include "trail/packer.h"

typedef struct Router Router;

typedef enum {
    ROUTE_CHANGES,
    ROUTE_SNAPSHOT, /* a table's rows go only to the spokes that the cut loads it for */
} RouterInput;

/* Told of each mark and of a snapshot's start and end, which also go to every spoke. */
typedef struct {
    bool (*notice)(void *context, const Record *record, const Position *position, GError **error);
    void *context;
} RouterObserver;

/* `outputs` has a packer for each spoke of the plan; for a snapshot, NULL for one that loads nothing. The cut and the
 * packers must outlive the router. */
Router *router_new(const Pb__Cut *cut, RouterInput input, Packer *const *outputs, const RouterObserver *observer,
                   GError **error);
void router_free(Router *router);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Router, router_free)

/* Routes the records of a block that does not describe. Where a change cannot be judged, its table is told to await a
 * load; where a snapshot's row cannot, this fails with ERROR_PROBLEM. */
MUST_CHECK bool router_route(Router *router, const BlockHead *head, Cursor records, GError **error);
/* Gives each spoke its own view of the cut: the tables, the snapshot if it loads from it, and nothing of rules or other
 * spokes. */
MUST_CHECK bool router_send_cut(Router *router, const Position *position, GError **error);
/* Ends a snapshot early. */
MUST_CHECK bool router_send_end(Router *router, const Pb__SnapshotEnd *end, GError **error);

typedef struct {
    uint64_t read;
    uint64_t sent; /* counts a row once for each spoke */
} RowCounts;

RowCounts router_inserts(const Router *router);
