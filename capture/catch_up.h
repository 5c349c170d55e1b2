/* Reads a backlog through SQL, in rounds, until what is left is better streamed.
 *
 * A walsender makes a system call for each message, which can cost more than decoding it. The SQL function makes none,
 * but keeps a round's messages on the source until the round is decoded, and rereads the WAL from the slot's restart
 * point each time. A round only peeks: the slot is moved once the trail has synced it. One thread. */
#pragma once

#include "capture/slot.h"
#include "capture/stream_event.h"

typedef struct CatchUp CatchUp;

/* Reads the commits from `lsn` on through `rounds`, and minds the slot through `aside`. Borrows all. */
CatchUp *catch_up_new(const Slot *slot, Database *rounds, Database *aside, uint64_t lsn);
void catch_up_free(CatchUp *catch_up);

/* Waits only for short statements. A round that the server cannot serve is no failure: it just ends the catching up. */
MUST_CHECK bool catch_up_next(CatchUp *catch_up, StreamEvent *event, GError **error);
void catch_up_acknowledge(CatchUp *catch_up, uint64_t lsn);
/* Whether catch_up_next() has work that waits for nothing. */
bool catch_up_is_ready(const CatchUp *catch_up);
/* Whether it has ended, and from where to stream then. */
bool catch_up_is_over(const CatchUp *catch_up, uint64_t *lsn);
