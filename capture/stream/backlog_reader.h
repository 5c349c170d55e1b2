/* Reads a backlog through SQL, in rounds, until streaming is faster for what is left. For one thread.
 *
 * A walsender makes a system call for each message, which can cost more than decoding it. The SQL function makes none.
 * But it keeps a round's messages on the source until the whole round is decoded, and each round reads the WAL again
 * from the slot's restart point. A round only peeks: the slot is moved once the trail has synced that round. */
#pragma once

#include "capture/common/slot.h"
#include "capture/stream/stream_event.h"

typedef struct BacklogReader BacklogReader;

/* Reads the commits from `lsn` on through `rounds`. Checks and moves the slot through `slot_database`. Borrows all. */
BacklogReader *backlog_reader_new(const ReplicationSlot *slot, Database *rounds, Database *slot_database, uint64_t lsn);
void backlog_reader_free(BacklogReader *reader);

/* Waits only for short statements. If the server cannot serve a round, that is no failure: the reader just ends. */
MUST_CHECK bool backlog_reader_next(BacklogReader *reader, StreamEvent *event, GError **error);
void backlog_reader_acknowledge(BacklogReader *reader, uint64_t lsn);
/* Whether backlog_reader_next() can make progress without waiting for the source. */
bool backlog_reader_is_ready(const BacklogReader *reader);
/* Whether it has ended. Sets `*lsn` to where streaming must start. */
bool backlog_reader_is_over(const BacklogReader *reader, uint64_t *lsn);
