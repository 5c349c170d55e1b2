/* The interface to a database that trailhub writes to. The code that decides what to write uses only this; a driver
 * such as postgres/driver.h does the writing.
 *
 * A Target is one connection, for one thread, and its calls block. A call that writes begins a transaction if none is
 * open. A driver may send a write without waiting for it, so its failure can show at any later call. After a failure,
 * ask failure() for the details, and then roll back or close.
 *
 * A driver may leave out `check_row`, `add_replica_identities`, `advance_sequences` and `feed`. */
#pragma once

#include "target/feed_state.h"
#include "target/state.h"
#include "target/target_types.h"

struct Target {
    const TargetDriver *driver;
    TargetOptions *options;
    const char *source;
    const char *who;   /* for the log */
    Position position; /* as committed */
    bool in_transaction;
};

struct TargetDriver {
    Target *(*open)(TargetOptions *options, Latch *latch, GError **error);
    void (*close)(Target *target, CloseMode mode);
    /* Creates trailhub's own tables if they are missing, and sets `position`. A worker's connection skips this. */
    bool (*read_position)(Target *target, GError **error);

    bool (*begin)(Target *target, GError **error);
    /* Stores the position with the rows, and the heartbeat unless it is NULL. Fails with ERROR_RETRY if the stored
     * position is no longer `target->position`. That keeps a second writer out. */
    bool (*commit)(Target *target, const Position *position, const Heartbeat *heartbeat, GError **error);
    bool (*rollback)(Target *target, GError **error);
    bool (*savepoint)(Target *target, SavepointAction action, GError **error);
    /* Returns when all earlier writes are done. */
    bool (*wait)(Target *target, GError **error);
    /* Between transactions, fails if the connection is lost. In one, fails if another session waits for its locks. */
    bool (*check_idle)(Target *target, GError **error);
    TargetFailure (*failure)(const Target *target);

    /* Adds to `found` a TargetTable for each of `tables` (Pb__Table) that exists, in order. Fails with ERROR_PROBLEM if
     * one of them cannot take the source's rows exactly. It still fills `found` then. */
    bool (*describe)(Target *target, const GPtrArray *tables, DescribeMode mode, GPtrArray *found, GError **error);
    /* Fails with ERROR_CONFLICT if the target would silently change a value, and with ERROR_PROBLEM if only a load can
     * bring the row. Needed only for a table with `checks_rows`. No I/O. */
    bool (*check_row)(Target *target, const TargetTable *table, const Value *row, GError **error);
    /* Writes one part of a batch. Fails with ERROR_CONFLICT unless each effect finds exactly one row. */
    bool (*apply)(Target *target, const Batch *batch, BatchPart part, const WriteLabel *label, GError **error);
    /* Deletes the rows that meet `condition`, which is in the source's SQL. An empty one means all rows. */
    bool (*truncate)(Target *target, const TargetTable *table, Cursor condition, const WriteLabel *label,
                     GError **error);
    bool takes_conditions; /* if not, truncate() only deletes all rows */
    bool takes_workers;    /* several connections may write one source's changes */
    /* Reads each row of a table without a map, as the source would print it. A value that the source cannot have is
     * absent, or fails the scan with ERROR_CONFLICT. */
    bool (*scan)(Target *target, const TargetTable *table, RowVisitor visit, void *context, GError **error);
    /* The same, but `visit` gets only `columns`, which are indexes of the source's. The table may have a map. Fails if
     * the target does not keep one of them unchanged. */
    bool (*scan_columns)(Target *target, const TargetTable *table, const GArray *columns, RowVisitor visit,
                         void *context, GError **error);
    bool (*has_local_rows)(Target *target, const TargetTable *table, bool *has_rows, GError **error);

    /* Creates the table, or alters and empties it, and returns the sink for its rows. It may commit before that. See
     * also LoadRequest.may_keep_rows. */
    RowSink *(*load)(Target *target, const LoadRequest *request, GError **error);
    /* Comes after the last table of a snapshot, or after the rollback of one that was interrupted. */
    bool (*end_load)(Target *target, bool is_complete, GError **error);
    /* The sink takes the rows that the table should have. Its finish() finds those that differ, and may repair them. */
    RowSink *(*compare)(Target *target, const TargetTable *table, const CompareRequest *request, GError **error);

    /* Gives a live table the definition that `table` carries. Sets `*needs_load` if its rows cannot stay. */
    bool (*alter)(Target *target, const Pb__Table *table, bool *needs_load, GError **error);
    /* Renames and drops tables as the source has. Sets `*has_changed` if `stored` is out of date then. */
    bool (*rename)(Target *target, const Pb__Cut *cut, GHashTable *stored, bool *has_changed, GError **error);
    /* Checks and records a table that the operator has filled, and that has just been stored as live. */
    bool (*adopt)(Target *target, const TargetTable *table, GError **error);
    /* Lets the site's own replication go on with these tables. `is_required` once it has made a write fail. */
    bool (*add_replica_identities)(Target *target, const Pb__Plan *plan, bool is_required, GError **error);
    /* Moves sequences forward, never back. One that the user may not set is no failure, but sets `*problem`. */
    bool (*advance_sequences)(Target *target, const Pb__Sequences *sequences, GError **problem, GError **error);

    const TableStateDriver *state;
    const DiscardDriver *discards;
    const OriginDriver *origin;
    const FeedDriver *feed;
};

/* Commits the open transaction, if there is one, and leaves the position where it is. */
MUST_CHECK bool target_commit_in_place(Target *target, GError **error);
/* For a table that trailhub has never loaded. Fails if a load would delete rows that the load policy protects. */
MUST_CHECK bool target_check_replaceable(Target *target, const TargetTable *table, GError **error);
/* For scan_columns(). Returns false. */
bool target_refuse_unstored(const Pb__Column *column, GError **error);
/* For a repair after which the rows still differ. Returns false. */
bool target_refuse_unrepaired(GError **error);
