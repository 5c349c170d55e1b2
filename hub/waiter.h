/* An operator's `wait`. Each capture is asked for a mark; the wait is over once each spoke has applied those marks and
 * awaits no load. An agent that has stopped is asked to try again first, since the operator may just have mended it. */
#pragma once

#include "hub/estate.h"

typedef struct Waiter Waiter;

/* Answers over `link`, which it borrows: with progress now and then, and once with a verdict. */
Waiter *waiter_new(Estate *estate, Link *link, const Pb__Wait *request);
void waiter_free(Waiter *waiter);

void waiters_take_mark(const HubSource *source, uint64_t token, uint64_t sequence);
void waiters_review(const Estate *estate);
