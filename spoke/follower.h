/* Follows one source's trail into the target, over one link: whole transactions, each once. */
#pragma once

#include "proto/runner.h"
#include "spoke/orders.h"
#include "spoke/setback.h"

/* All borrowed. */
typedef struct {
    Runner *runner;
    Link *link;
    Ledger *ledger;
    const Dsn *dsn; /* for more connections like the ledger's */
    Pb__LoadPolicy policy;
    size_t batch_bytes;
    Setback *setback;
    uint64_t hub; /* as its welcome names it */
    Orders *orders;
    /* Is given the label of a table that must await a load before the next run. */
    char **set_aside;
} FollowerContext;

/* As a RunnerWork: goes on until it fails, or returns true to be run again on a new connection. */
bool follower_run(const FollowerContext *context, GError **error);
