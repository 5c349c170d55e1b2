/* The life of a source's snapshot on the hub, and the choice of the next one. No I/O and no clock.
 *
 * Loads, rule changes, `verify`, repairs and fills of the row store all go through the same phases:
 *
 *           REQUEST             CUT               START           ALL_ROUTED         ALL_APPLIED
 *   NONE ----------> REQUESTED -----> CUT_ARRIVED ------> ROUTING ----------> SERVING -----------> DONE
 *
 *   WITHDRAW          REQUESTED -> DONE
 *   NOTHING_TO_ROUTE  CUT_ARRIVED -> DONE
 *   FAIL              REQUESTED, CUT_ARRIVED or ROUTING -> FAILED
 *   REQUEST           also from SERVING, DONE and FAILED: the next snapshot replaces this one
 *
 * So capture copies only one snapshot at a time, but a slow spoke does not delay the next. Nothing is resumed: after a
 * failure, whoever needed the snapshot still needs one, and gets a new one after a delay. */
#pragma once

#include "proto/plan.pb-c.h"

#include <stdbool.h>

typedef enum {
    SNAPSHOT_NONE,
    SNAPSHOT_REQUESTED,   /* capture has the request; a fill of the row store runs now, before its cut is reported */
    SNAPSHOT_CUT_ARRIVED, /* the cut has been routed */
    SNAPSHOT_ROUTING,     /* a thread routes the rows into spools, which the spokes already read */
    SNAPSHOT_SERVING,     /* all rows are routed, and a connected spoke has not applied them yet */
    SNAPSHOT_DONE,
    SNAPSHOT_FAILED,
    SNAPSHOT_PHASES,
} SnapshotPhase;

typedef enum {
    SNAPSHOT_ON_WITHDRAW,
    SNAPSHOT_ON_CUT,
    SNAPSHOT_ON_NOTHING_TO_ROUTE, /* no spoke gets rows from it */
    SNAPSHOT_ON_START,
    SNAPSHOT_ON_ALL_ROUTED,
    SNAPSHOT_ON_ALL_APPLIED,
    SNAPSHOT_ON_FAIL,
    SNAPSHOT_EVENTS,
} SnapshotEvent;

/* Starts as zero. */
typedef struct {
    SnapshotPhase phase;
    uint64_t id;
    Pb__Purpose purpose;
    unsigned failures;       /* of snapshots in a row */
    int64_t retry_at_ms;     /* after a failure */
    int64_t wanted_since_ms; /* when a load or a fill became due; 0 if none is */
} SnapshotState;

/* Whether capture is busy with it, so that no other may be requested. */
bool snapshot_state_is_active(const SnapshotState *state);
/* Whether this is the snapshot whose cut has not arrived yet. */
bool snapshot_state_is_requested(const SnapshotState *state, uint64_t id);

/* Both return false, and change nothing, if the event is not possible in the present phase. */
bool snapshot_state_request(SnapshotState *state, uint64_t id, Pb__Purpose purpose);
bool snapshot_state_advance(SnapshotState *state, SnapshotEvent event, int64_t now_ms);

typedef struct {
    bool capture_is_ready; /* it streams, and its first cut has been routed */
    bool rules_in_force;
    bool rules_are_prepared;
    bool row_store_lacks_tables;
    bool a_spoke_needs_load;
    bool all_spokes_reported; /* none can still turn out to need a load */
} SnapshotNeeds;

/* Chooses the snapshot that the hub requests by itself: a rule change first, then a fill, then a load. Returns 0 to
 * request one for `*purpose` now. Otherwise returns the milliseconds until it is due, or WAIT_FOREVER. */
int64_t snapshot_state_choose(SnapshotState *state, const SnapshotNeeds *needs, int64_t now_ms, Pb__Purpose *purpose);

/* A request names each table for each spoke, and must fit into one frame. */
enum {
    TABLES_PER_SNAPSHOT = 1000
};

/* A spoke needs `total` tables. Returns how many the next load takes, from `*first` on, wrapping round at the end. */
size_t snapshot_state_choose_tables(const SnapshotState *state, size_t total, size_t *first);
