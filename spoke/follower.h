/* Follows one source's trail into the target, over one connection and one link: whole transactions, each once. */
#pragma once

#include "proto/runner.h"
#include "spoke/setback.h"

#include <stdatomic.h>

/* All borrowed. */
typedef struct {
    Runner *runner;
    Link *link;
    Ledger *ledger;
    Pb__LoadPolicy policy;
    size_t batch_bytes;
    Setback *setback;
    uint64_t hub;                  /* as its welcome names it */
    const atomic_bool *is_excused; /* from stopping at a change that the target refuses */
    char **set_aside; /* is then given the label of that table, which must await a load before the next run */
    Cores *cores;
} FollowerContext;

/* As a RunnerWork: goes on until it fails, or returns true to be run again on a new connection. */
bool follower_run(const FollowerContext *context, GError **error);
