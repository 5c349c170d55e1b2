/* What the hub and the operator have told a spoke about one source. The loop's thread leaves it here for the runner's.
 */
#pragma once

#include "proto/protocol.pb-c.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    GAsyncQueue *resyncs;   /* of Pb__ResyncTables */
    GAsyncQueue *skips;     /* of Pb__AgentRequest */
    GAsyncQueue *retrials;  /* likewise */
    GAsyncQueue *policies;  /* of Pb__Policies, each of which replaces the last */
    atomic_bool is_excused; /* from stopping at a change that the target refuses */
    atomic_bool halts_on_ddl;
    atomic_uint workers;    /* 0 before the first welcome */
    Pb__Policies *in_force; /* the runner's */
} SpokeRequests;

void spoke_requests_init(SpokeRequests *requests);
void spoke_requests_clear(SpokeRequests *requests);

/* Forgets all that was only for the link that has ended. */
void spoke_requests_forget(SpokeRequests *requests);
/* Copies them. NULL is for none. */
void spoke_requests_set_policies(SpokeRequests *requests, const Pb__Policies *policies);
/* On the runner's thread: the newest, which are valid until the next call. */
const Pb__Policies *spoke_requests_policies(SpokeRequests *requests);
