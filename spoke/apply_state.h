/* The state of one run of the apply loop. apply_loop.c, apply_records.c, apply_cuts.c and apply_commits.c share it. */
#pragma once

#include "spoke/requests.h"
#include "spoke/snapshot_store.h"
#include "spoke/table_states.h"
#include "target/apply/batch_dispatcher.h"
#include "target/apply/discarder.h"
#include "target/apply/retry_state.h"
#include "trail/receiver.h"

typedef struct {
    /* The caller of apply_loop_run() sets these, and keeps them from one run to the next. */
    Runner *runner;
    Connection *conn;
    Target *target;
    SpokeRequests *requests;
    RetryState *retry;
    uint64_t hub; /* the ID in its welcome */
    size_t batch_bytes;
    bool *has_skipped_sequences; /* outlives the connection, so that this is logged only once */
    SnapshotStore *snapshots;

    TrailReceiver *receiver;
    ZSTD_DCtx *decompressor;
    Applier *applier;
    Discarder *discarder;
    BatchDispatcher *dispatcher; /* NULL with one worker */
    TableStates *states;         /* NULL before the first cut */
    Pb__Cut *last_cut;           /* as the trail has it; the next partial cut is completed from it */
    GHashTable *unchanged;       /* the last cut's tables that table changes have replaced in `states`, by index */

    Position first;       /* the target's when this run began */
    Position current;     /* the last transaction that was begun */
    uint64_t first_taken; /* the first transaction that is neither committed nor with a worker, or 0 */
    int64_t first_taken_ms;
    Heartbeat heartbeat; /* the last one since the commit */
    uint64_t blamed;     /* the transaction that a failure belongs to, if the driver cannot tell */

    bool is_refused;     /* the target refused a change of the blamed transaction */
    bool is_skipping;    /* the target already has the current transaction */
    bool is_confirmed;   /* the trail is known to contain the target's position */
    bool is_reconciled;  /* the target state is known to agree with the plan in `states` */
    bool states_changed; /* since the last report */
    bool had_huge_row;
    bool has_lagging_sequence; /* among the sequences that came before the next mark */
} ApplyState;
