/* Takes one of the trails that come with a cut: its snapshot, or that one's digests. */
#pragma once

#include "net/agent_runner.h"
#include "spoke/table_states.h"
#include "trail/snapshot_receiver.h"

/* A spoke that stands right before a cut with a snapshot for it. All borrowed. */
typedef struct {
    TableStates *states;
    Runner *runner;
    Connection *conn;
    bool *had_huge_row; /* is set if the snapshot has one */
} SnapshotStop;

/* Reports its progress as it goes. A trail that breaks off is no failure, but its cause is logged and reported. */
MUST_CHECK bool snapshot_receiver_take(SnapshotReceiver *delivery, const SnapshotStop *stop, uint64_t name,
                                       GError **error);
/* For a visitor. */
bool snapshot_receiver_unexpected(const Record *record, GError **error);
