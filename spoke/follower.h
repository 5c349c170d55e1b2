/* Follows one source's trail into the target, over one connection and one link: whole transactions, each once.
 *
 * Changes are first applied collapsed. If that fails, the try ends, and the next replays the same stretch in source
 * order, which either works or finds the change to blame; the one after commits all that came before that change. */
#pragma once

#include "proto/runner.h"
#include "spoke/ledger.h"

/* What one try leaves for the next. Starts zeroed. */
typedef struct {
    uint64_t in_order_until; /* up to this sequence, changes are not collapsed */
    uint64_t commit_before;  /* the transaction that is known to fail */
    uint64_t failed_at;      /* the spoke has recovered once it is past this */
    bool load_failed;        /* and, if this is set, awaits no load */
} Setback;

/* All borrowed. */
typedef struct {
    Runner *runner;
    Link *link;
    Ledger *ledger;
    Pb__LoadPolicy policy;
    size_t batch_bytes;
    Setback *setback;
} FollowerContext;

/* As a RunnerWork: goes on until it fails, or returns true to be run again on a new connection. */
bool follower_run(const FollowerContext *context, GError **error);
