/* Reads the slot: pgoutput's messages in, acknowledgements out. A backlog is caught up with first (backlog_reader.h),
 * and the rest streamed by the replication protocol. One thread. */
#pragma once

#include "capture/common/slot.h"
#include "capture/stream/stream_event.h"

typedef struct Stream Stream;

/* Connects. Borrows the slot. */
Stream *stream_open(const ReplicationSlot *slot, Latch *latch, GError **error);
void stream_close(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_close)

/* A replication command, before the start. */
PGresult *stream_command(Stream *stream, const char *command, GError **error);

/* Starts with the first commit at or after `lsn`. stream_next() then also fails as slot_check() does. */
void stream_start(Stream *stream, uint64_t lsn);
/* The same without catching up, so that the slot moves only by stream_acknowledge(). */
MUST_CHECK bool stream_start_directly(Stream *stream, uint64_t lsn, GError **error);
/* Does not wait for the source to have something. */
MUST_CHECK bool stream_next(Stream *stream, StreamEvent *event, GError **error);
/* Fails with ERROR_RETRY if the server has said that it waits for an absent standby before it sends more. */
MUST_CHECK bool stream_check_standbys(const Stream *stream, GError **error);
/* Until there is more to read, the latch is woken, or the time is up. */
MUST_CHECK bool stream_wait(Stream *stream, int64_t timeout_ms, GError **error);
/* Lets some messages gather. The server makes a system call for each message, and a costlier one if we are
 * waiting for it. */
void stream_nap(const Stream *stream, int64_t most_us);
/* Lets the slot forget all before `lsn`, soon (slot_feedback.h). It also tells the server that we are alive. */
MUST_CHECK bool stream_acknowledge(Stream *stream, uint64_t lsn, GError **error);
/* Call it often between transactions, with every commit read that starts before `read_lsn`. It connects again now and
 * then if acknowledgements cannot move the slot, and after a huge row. The last event then no longer lives. */
MUST_CHECK bool stream_restart_if_due(Stream *stream, uint64_t read_lsn, GError **error);
