/* What the parts of a follower share. */
#pragma once

#include "spoke/crew.h"
#include "spoke/discard.h"
#include "spoke/follower.h"
#include "spoke/roster.h"
#include "trail/receiver.h"

typedef struct {
    FollowerContext context;
    Ledger *ledger;
    Setback *setback;
    TrailReceiver *receiver;
    ZSTD_DCtx *decompressor;
    Applier *applier;
    Discarder *discarder;
    Crew *crew;         /* NULL for one worker */
    Roster *roster;     /* NULL before the first cut */
    Pb__Cut *unamended; /* the last cut, while the roster's has amendments */
    bool is_reconciled; /* the ledger is known to agree with the roster's cut */

    Position current;     /* the last transaction that was begun; all before it are taken */
    bool is_skipping;     /* the target has it already */
    bool is_confirmed;    /* the trail has been seen to contain the target's position */
    uint64_t first_taken; /* the first sequence since the last commit or lot, or 0 */
    int64_t first_taken_ms;
    bool roster_changed;
    bool had_huge_row;
    Heartbeat heartbeat;       /* the last since the commit */
    bool has_lagging_sequence; /* among those that came with the next mark */
    bool is_refused;           /* the blamed transaction, for one of its changes */
    uint64_t blamed;           /* the transaction that a failure outside the pipeline belongs to */
} Follower;

/* --- follower_commits.c: what has been taken, on its way into the target */

void follower_report(Follower *follower);
MUST_CHECK bool follower_read_roster(Follower *follower, const Pb__Cut *cut, GError **error);
/* With `looks_afresh`, it forgets what it knows of the target's tables. */
MUST_CHECK bool follower_flush(Follower *follower, bool looks_afresh, GError **error);
/* Between transactions. Returns once all that was taken is committed. */
MUST_CHECK bool follower_commit(Follower *follower, GError **error);
/* Between transactions: gives what was taken to the crew, if that is worth it. With `must`, all that is left is
 * committed. */
MUST_CHECK bool follower_pass_on(Follower *follower, bool must, GError **error);
/* Comes before anything but adding to the batch: waits until the crew, if there is one, has committed all. */
MUST_CHECK bool follower_join(Follower *follower, GError **error);
/* Reports what the crew has committed meanwhile. */
MUST_CHECK bool follower_look(Follower *follower, GError **error);

static inline bool follower_has_lots(const Follower *follower)
{
    return follower->crew != NULL && crew_is_busy(follower->crew);
}

/* --- follower_cuts.c: changes of the plan, and breaks in the trail */

/* Changes that the target lacks are no longer to be had, so every table awaits a load. */
MUST_CHECK bool follower_bridge_gap(Follower *follower, const BlockHead *head, GError **error);
/* For each transaction that the trail names, until it names the target's last. */
MUST_CHECK bool follower_confirm_history(Follower *follower, uint64_t sequence, int64_t time_us, GError **error);
MUST_CHECK bool follower_take_cut(Follower *follower, const Pb__Cut *cut, const Position *position, GError **error);
MUST_CHECK bool follower_take_amendment(Follower *follower, const Record *record, GError **error);
/* For a transaction that begins while `is_reconciled` is false. */
MUST_CHECK bool follower_reconcile_late(Follower *follower, GError **error);

/* --- follower_records.c: the records of transactions */

/* A RecordVisitor. */
MUST_CHECK bool follower_take_record(void *context, const Record *record, GBytes *records, GError **error);
