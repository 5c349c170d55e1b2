/* Reads one of the trails that come with a cut: its snapshot, or an answer about kept rows. Loads, rule changes and
 * verify all go through here, so the snapshot's progress and its outcome are tracked and reported in one place. */
#pragma once

#include "net/agent_runner.h"
#include "spoke/snapshot_store.h"
#include "spoke/table_states.h"
#include "trail/snapshot_receiver.h"

/* A spoke that has applied everything before a cut with a snapshot. Its connection to the hub may be replaced at any
 * time. All borrowed. */
typedef struct {
    TableStates *states;
    Runner *runner;
    SnapshotStore *store;
    bool *had_huge_row; /* set if the snapshot has one */
} SnapshotContext;

/* An interrupted snapshot is not a failure, but its cause is logged and reported to the hub, which sends another.
 * If the hub stays out of reach, this cancels the try. The next one begins at the same cut, and resumes. */
MUST_CHECK bool snapshot_read(SnapshotReceiver *snapshot, const SnapshotContext *context, uint64_t name,
                              GError **error);
/* Call it before the work on each table, which may have to wait for a lock. */
void snapshot_report_table(const SnapshotContext *context, const Pb__Table *table);
/* Tells the hub whether the load skips the table because it needs others first. */
void snapshot_report_postponed(const SnapshotContext *context, const Pb__Table *table, bool is_postponed);
/* A new reference to the present connection. If there is none, it waits and fails as snapshot_read() does. */
Connection *snapshot_connection(const SnapshotContext *context, GError **error);
/* For a visitor that gets a record of the wrong kind. Returns false. */
bool snapshot_unexpected(const Record *record, GError **error);

static inline bool snapshot_is_complete(const SnapshotReceiver *snapshot)
{
    return snapshot_receiver_outcome(snapshot) == PB__SNAPSHOT_END__OUTCOME__COMPLETE;
}

/* Whether the block that has this definition also has all the rows of its table. Rows that the hub keeps are not
 * in it. */
bool snapshot_table_is_whole_in_block(const Record *definition, GBytes *bytes);
