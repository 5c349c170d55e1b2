/* Takes one of the trails that come with a cut: its snapshot, or that one's digests. */
#pragma once

#include "proto/runner.h"
#include "spoke/table_states.h"
#include "trail/block.h"

/* A spoke that stands right before a cut with a snapshot for it. All borrowed. */
typedef struct {
    TableStates *states;
    Runner *runner;
    Link *link;
    bool *had_huge_row; /* is set if the snapshot has one */
} SnapshotStop;

typedef struct {
    RecordVisitor visit; /* sees the records that are about tables */
    void *context;
    bool has_enough; /* set by the visitor, to leave the rest */

    uint64_t rows;
    Pb__SnapshotEnd *end; /* NULL if the trail broke off */
} SnapshotReceiver;

void snapshot_receiver_clear(SnapshotReceiver *delivery);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotReceiver, snapshot_receiver_clear)

/* Reports its progress as it goes. A trail that breaks off is no failure, but its cause is logged and reported. */
MUST_CHECK bool snapshot_receiver_take(SnapshotReceiver *delivery, const SnapshotStop *stop, uint64_t name,
                                       GError **error);
Pb__SnapshotEnd__Outcome snapshot_receiver_outcome(const SnapshotReceiver *delivery);
/* For a visitor. */
bool snapshot_receiver_unexpected(const Record *record, GError **error);
