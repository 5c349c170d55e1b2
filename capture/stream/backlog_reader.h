/* Reads a backlog through SQL, in rounds, until what is left is better streamed.
 *
 * A walsender makes a system call for each message, which can cost more than decoding it. The SQL function makes none,
 * but keeps a round's messages on the source until the round is decoded, and rereads the WAL from the slot's restart
 * point each time. A round only peeks: the slot is moved once the trail has synced it. One thread. */
#pragma once

#include "capture/common/slot.h"
#include "capture/stream/stream_event.h"

typedef struct BacklogReader BacklogReader;

/* Reads the commits from `lsn` on through `rounds`, and minds the slot through `aside`. Borrows all. */
BacklogReader *backlog_reader_new(const ReplicationSlot *slot, Database *rounds, Database *aside, uint64_t lsn);
void backlog_reader_free(BacklogReader *backlog_reader);

/* Waits only for short statements. A round that the server cannot serve is no failure: it just ends the catching up. */
MUST_CHECK bool backlog_reader_next(BacklogReader *backlog_reader, StreamEvent *event, GError **error);
void backlog_reader_acknowledge(BacklogReader *backlog_reader, uint64_t lsn);
/* Whether backlog_reader_next() has work that waits for nothing. */
bool backlog_reader_is_ready(const BacklogReader *backlog_reader);
/* Whether it has ended, and from where to stream then. */
bool backlog_reader_is_over(const BacklogReader *backlog_reader, uint64_t *lsn);
