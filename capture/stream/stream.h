/* Reads pgoutput's messages from the slot, and acknowledges them. A large backlog is read through SQL first
 * (backlog_reader.h). The rest is streamed by the replication protocol. For one thread. */
#pragma once

#include "capture/common/slot.h"
#include "capture/stream/stream_event.h"

typedef struct Stream Stream;

/* Connects. Borrows the slot. */
Stream *stream_open(const ReplicationSlot *slot, Latch *latch, GError **error);
void stream_close(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_close)

/* Runs a replication command. Only before the stream is started. */
PGresult *stream_command(Stream *stream, const char *command, GError **error);

/* Starts with the first commit at or after `lsn`. stream_next() then also fails as slot_check() does. */
void stream_start(Stream *stream, uint64_t lsn);
/* The same, but never reads through SQL. The slot then moves only by stream_acknowledge(). */
MUST_CHECK bool stream_start_directly(Stream *stream, uint64_t lsn, GError **error);
/* Does not wait. The event is STREAM_NOTHING if nothing has arrived. */
MUST_CHECK bool stream_next(Stream *stream, StreamEvent *event, GError **error);
/* The same, but stream_next() will return the event later. Each call gives a further event, and keeps it in memory. The
 * last event of stream_next() may no longer be valid. */
MUST_CHECK bool stream_peek(Stream *stream, StreamEvent *event, GError **error);
/* Fails with ERROR_RETRY if the server has said that it waits for an absent standby before it sends more. */
MUST_CHECK bool stream_check_standbys(const Stream *stream, GError **error);
/* Waits until there is more to read, the latch is woken, or the time is up. */
MUST_CHECK bool stream_wait(Stream *stream, int64_t timeout_ms, GError **error);
/* Sleeps briefly, so that messages collect. The server makes a system call for each message, and that call costs more
 * if we are waiting on the socket. */
void stream_nap(const Stream *stream, int64_t most_us);
/* Lets the slot soon release the WAL before `lsn` (slot_feedback.h). It also tells the server that we are alive. */
MUST_CHECK bool stream_acknowledge(Stream *stream, uint64_t lsn, GError **error);
/* Call it often between transactions, when every commit that starts before `read_lsn` has been read. It reconnects now
 * and then if acknowledgements cannot move the slot, and after a huge row. The last event is then no longer valid. */
MUST_CHECK bool stream_restart_if_due(Stream *stream, uint64_t read_lsn, GError **error);

/* pg_upgrade refuses a slot that has not been read to its end. These two let the slot get there. */

/* Call it when another connection to the source has failed. If the source is shutting down, it waits for the stream,
 * which may then go on for a short time. Otherwise this fails with `*failure`, which it takes over. */
MUST_CHECK bool stream_outlasts(Stream *stream, GError **failure, GError **error);
/* Tries briefly to move the slot to `lsn`, even if the latch is cancelled. Only stream_close() may follow. */
void stream_acknowledge_last(Stream *stream, uint64_t lsn);
