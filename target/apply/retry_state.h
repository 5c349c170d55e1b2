/* What a failed attempt at applying leaves for the next attempt. No I/O.
 *
 * Each attempt is more careful than the last:
 *   1. If parallel apply failed, the same transactions are tried on one connection.
 *   2. If a collapsed batch failed, its changes are tried one by one. That works, or finds the change that fails.
 *   3. Everything before the failing transaction is committed, and the spoke stops. */
#pragma once

#include "target/apply/applier.h"

/* Starts as zero. Transactions are given by their sequence. */
typedef struct {
    ApplyMode mode; /* for the transactions up to `mode_until` */
    uint64_t mode_until;
    uint64_t commit_before; /* the transaction that is known to fail */
    uint64_t failed_at;     /* the spoke has recovered once it has committed this one */
    bool is_skippable;      /* it stopped on a change of that very transaction */
    uint64_t skip;          /* the transaction that the operator has skipped */
    bool load_failed;       /* then the spoke has recovered only once no table needs a load */
    bool lacks_objects;     /* a load failed with `may_lack_object` */
    bool lacks_identity;    /* a write failed with `may_lack_replica_identity` */
    uint64_t serial_until;  /* no workers are used up to this transaction, nor before this time */
    int64_t serial_until_ms;
    int64_t serial_ms; /* for how long they were last stopped */
} RetryState;

/* Where an attempt stood when it failed, in sequences. */
typedef struct {
    uint64_t committed;
    uint64_t first_taken; /* since that commit; 0 for none */
    uint64_t last_taken;
    uint64_t blamed; /* the transaction that failed; 0 if unknown */
    bool is_refusal; /* the target refused one of its changes */
} FailurePoint;

static inline ApplyMode retry_state_mode(const RetryState *retry, uint64_t sequence)
{
    return sequence <= retry->mode_until ? retry->mode : APPLY_COLLAPSED;
}

static inline bool retry_state_allows_workers(const RetryState *retry, uint64_t sequence, int64_t now_ms)
{
    return sequence > MAX(retry->serial_until, retry->mode_until) && now_ms >= retry->serial_until_ms;
}

/* After a failure of parallel apply. The more often that happens, the longer the workers are stopped. */
void retry_state_stop_workers(RetryState *retry, uint64_t last_taken, int64_t now_ms);
/* Returns whether a more careful attempt may get further. If not, the spoke stops. */
bool retry_state_add_failure(RetryState *retry, const FailurePoint *point);
/* Returns whether the spoke has got past any failure, and then forgets that failure. */
bool retry_state_has_recovered(RetryState *retry, uint64_t committed, bool needs_load);
