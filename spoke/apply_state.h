/* What the parts of a follower share. */
#pragma once

#include "spoke/apply_loop.h"
#include "spoke/table_states.h"
#include "target/apply/discarder.h"
#include "target/apply/worker_pool.h"
#include "trail/receiver.h"

typedef struct {
    ApplyContext context;
    Target *target;
    RetryState *retry;
    TrailReceiver *receiver;
    ZSTD_DCtx *decompressor;
    Applier *applier;
    Discarder *discarder;
    WorkerPool *pool;    /* NULL for one worker */
    TableStates *states; /* NULL before the first cut */
    Pb__Cut *last_cut;   /* as the trail has it; a partial cut is completed from this */
    Pb__Cut *unamended;  /* the last cut, while the roster's has amendments */
    bool is_reconciled;  /* the ledger is known to agree with the roster's cut */

    Position current;     /* the last transaction that was begun; all before it are taken */
    bool is_skipping;     /* the target has it already */
    bool is_confirmed;    /* the trail has been seen to contain the target's position */
    uint64_t first_taken; /* the first sequence since the last commit or lot, or 0 */
    int64_t first_taken_ms;
    bool states_changed;
    bool had_huge_row;
    Heartbeat heartbeat;       /* the last since the commit */
    bool has_lagging_sequence; /* among those that came with the next mark */
    bool is_refused;           /* the blamed transaction, for one of its changes */
    uint64_t blamed;           /* the transaction that a failure outside the pipeline belongs to */
} ApplyState;

/* --- apply_commits.c: what has been taken, on its way into the target */

void apply_report(ApplyState *state);
MUST_CHECK bool apply_read_roster(ApplyState *state, const Pb__Cut *cut, GError **error);
/* With `looks_afresh`, it forgets what it knows of the target's tables. */
MUST_CHECK bool apply_flush(ApplyState *state, bool looks_afresh, GError **error);
/* Between transactions. Returns once all that was taken is committed. */
MUST_CHECK bool apply_commit(ApplyState *state, GError **error);
/* Between transactions: gives what was taken to the crew, if that is worth it. With `must`, all that is left is
 * committed. */
MUST_CHECK bool apply_pass_on(ApplyState *state, bool must, GError **error);
/* Comes before anything but adding to the batch: waits until the crew, if there is one, has committed all. */
MUST_CHECK bool apply_join(ApplyState *state, GError **error);
/* Reports what the crew has committed meanwhile. */
MUST_CHECK bool apply_look(ApplyState *state, GError **error);

static inline bool apply_has_lots(const ApplyState *state)
{
    return state->pool != NULL && worker_pool_is_busy(state->pool);
}

/* --- apply_cuts.c: changes of the plan, and breaks in the trail */

/* Changes that the target lacks are no longer to be had, so every table awaits a load. */
MUST_CHECK bool apply_bridge_gap(ApplyState *state, const BlockHead *head, GError **error);
/* For each transaction that the trail names, until it names the target's last. */
MUST_CHECK bool apply_confirm_history(ApplyState *state, uint64_t sequence, int64_t time_us, GError **error);
MUST_CHECK bool apply_take_cut(ApplyState *state, const Pb__Cut *cut, const Position *position, GError **error);
MUST_CHECK bool apply_take_amendment(ApplyState *state, const Record *record, GError **error);
/* For a transaction that begins while `is_reconciled` is false. */
MUST_CHECK bool apply_reconcile_late(ApplyState *state, GError **error);

/* --- apply_records.c: the records of transactions */

/* A RecordVisitor. */
MUST_CHECK bool apply_take_record(void *context, const Record *record, GBytes *records, GError **error);
