/* The replication connection: pgoutput's messages in, acknowledgements out. One thread. */
#pragma once

#include "base/bytes.h"
#include "capture/site.h"
#include "postgres/database.h"

typedef struct Stream Stream;

typedef enum {
    STREAM_NOTHING, /* all that has come is read */
    STREAM_DATA,
    STREAM_KEEPALIVE,
} StreamEventKind;

typedef struct {
    StreamEventKind kind;
    int64_t sent_us; /* by the source's clock */
    Cursor data;     /* a pgoutput message, which lives until the next event */
    uint64_t lsn;    /* keepalive: every commit that ends at or before this has been sent */
    bool wants_reply;
} StreamEvent;

/* Connects, and asks who the server is. */
Stream *stream_open(const CaptureSite *site, Latch *latch, GError **error);
void stream_close(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_close)

/* The system identifier and the timeline. */
const char *stream_server(const Stream *stream);
/* Where the server's log ended when the stream was opened. */
uint64_t stream_server_lsn(const Stream *stream);

/* Starts with the first commit at or after `lsn`, or where the slot stands if that is later. A slot that is missing or
 * unusable is an ERROR_PROBLEM. */
MUST_CHECK bool stream_start(Stream *stream, const char *slot, uint64_t lsn, GError **error);
/* Never waits. */
MUST_CHECK bool stream_next(Stream *stream, StreamEvent *event, GError **error);
/* Until there is more to read, the latch is woken, or the time is up. */
MUST_CHECK bool stream_wait(Stream *stream, int64_t timeout_ms, GError **error);
/* Lets the slot forget all before `lsn`. It also tells the server that we are alive. */
MUST_CHECK bool stream_acknowledge(Stream *stream, uint64_t lsn, GError **error);
