/* What the hub and the operator ask of a spoke, for one source. The event loop puts it here, and the apply thread takes
 * it. */
#pragma once

#include "target/apply/discard_commands.h"

#include <stdatomic.h>

typedef struct {
    Mailbox *resyncs; /* of Pb__ResyncTables */
    DiscardCommands discards;
    Mailbox *policies;        /* the newest Pb__Policies */
    atomic_bool is_excused;   /* a repair is coming: a refused change makes its table need a load, and stops nothing */
    atomic_uint workers;      /* 0 before the first welcome */
    Pb__ResyncTables *resync; /* the apply thread's: taken, but not yet committed */
    Pb__Policies *last_policies; /* the apply thread's */
} SpokeRequests;

void spoke_requests_init(SpokeRequests *requests);
void spoke_requests_clear(SpokeRequests *requests);

/* Forgets what was only for the connection to the hub that has just closed. */
void spoke_requests_forget(SpokeRequests *requests);
/* Takes it over. A resync is never lost: if too many are waiting, they become one resync of all tables. */
void spoke_requests_add_resync(SpokeRequests *requests, Pb__ResyncTables *resync);
/* Copies them. NULL means no policies. */
void spoke_requests_set_policies(SpokeRequests *requests, const Pb__Policies *policies);
/* For the apply thread: the newest policies, valid until the next call. */
const Pb__Policies *spoke_requests_policies(SpokeRequests *requests);
