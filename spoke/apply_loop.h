/* Follows one source's trail into the target, over one link: whole transactions, each once. */
#pragma once

#include "net/agent_runner.h"
#include "spoke/requests.h"
#include "spoke/retry_state.h"

/* All borrowed. */
typedef struct {
    Runner *runner;
    Connection *conn;
    Target *target;
    const Dsn *dsn; /* for more connections like the ledger's */
    Pb__LoadPolicy policy;
    size_t batch_bytes;
    RetryState *retry;
    uint64_t hub; /* as its welcome names it */
    SpokeRequests *requests;
    /* Is given the label of a table that must await a load before the next run. */
    char **set_aside;
} ApplyContext;

/* As a RunnerWork: goes on until it fails, or returns true to be run again on a new connection. */
bool apply_loop_run(const ApplyContext *context, GError **error);
