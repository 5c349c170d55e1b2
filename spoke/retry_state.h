/* What one try at applying leaves for the next. No I/O.
 *
 * Changes are first applied collapsed. If that fails, the next try replays the same stretch in source order, which
 * either works or finds the change to blame; the one after commits all that came before that change, and the spoke
 * stops. Before all that, a failure of parallel apply has the stretch tried again on one connection. */
#pragma once

#include "target/apply/applier.h"

/* Starts zeroed. */
typedef struct {
    ApplyMode mode; /* for the transactions up to `mode_until` */
    uint64_t mode_until;
    uint64_t commit_before; /* the transaction that is known to fail */
    uint64_t failed_at;     /* the spoke has recovered once it is past this */
    bool is_skippable;      /* it stopped on that very transaction */
    uint64_t skip;          /* the transaction that the operator has it pass over */
    bool load_failed;       /* and, if this is set, awaits no load */
    bool lacks_objects;     /* a load has failed on a value that names one */
    bool lacks_identity;    /* a statement may have been refused for want of a replica identity */
    uint64_t alone_until;   /* one connection does all up to this transaction */
    int64_t alone_until_ms; /* and up to this time */
    int64_t rest_ms;        /* for how long it last did */
} RetryState;

/* Where a try stood when it failed, in sequences. */
typedef struct {
    uint64_t committed;
    uint64_t first_taken; /* since that commit; 0 for none */
    uint64_t last_taken;
    uint64_t blamed; /* 0 if unknown */
    bool is_refusal; /* of one of its changes */
} FailurePoint;

static inline ApplyMode retry_state_mode(const RetryState *retry, uint64_t sequence)
{
    return sequence <= retry->mode_until ? retry->mode : APPLY_COLLAPSED;
}

static inline bool retry_state_allows_crew(const RetryState *retry, uint64_t sequence, int64_t now_ms)
{
    return sequence > MAX(retry->alone_until, retry->mode_until) && now_ms >= retry->alone_until_ms;
}

/* Parallel apply has failed. It rests, the longer the more often that happens. */
void retry_state_go_alone(RetryState *retry, uint64_t last_taken, int64_t now_ms);
/* Returns whether a more careful try may get further. If not, the spoke stops. */
bool retry_state_take(RetryState *retry, const FailurePoint *point);
/* Returns whether the spoke has got past what it stopped on, if anything, and then forgets that. */
bool retry_state_is_overcome(RetryState *retry, uint64_t committed, bool awaits_load);
