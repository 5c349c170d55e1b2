/* An operator's `wait`. Each capture is asked for a mark; the wait is over once each spoke has applied those marks and
 * awaits no load. An agent that has stopped is asked to try again first, since the operator may just have mended it. */
#pragma once

#include "hub/state/hub_state.h"

typedef struct HubWait HubWait;

/* Answers over `link`, which it borrows: with progress now and then, and once with a verdict. */
HubWait *hub_wait_new(HubState *hub, Connection *conn, const Pb__Wait *request);
void hub_wait_free(HubWait *waiter);

void hub_waits_take_mark(const HubSource *source, uint64_t token, uint64_t sequence);
void hub_waits_review(const HubState *hub);
