/* What comes from the source, whether it is streamed or read through SQL. */
#pragma once

#include "base/bytes.h"

typedef enum {
    STREAM_NOTHING, /* everything that has arrived has been read */
    STREAM_DATA,
    STREAM_KEEPALIVE,
} StreamEventKind;

typedef struct {
    StreamEventKind kind;
    int64_t sent_us;   /* by the source's clock */
    Cursor data;       /* a pgoutput message, valid until the next event */
    uint64_t lsn;      /* keepalive: every commit that starts before this has been sent; data: where it is in the log */
    bool wants_reply;  /* keepalive: the source may send nothing more until this is acknowledged */
    bool more_follows; /* keepalive: the source has more, but needs a while to send it */
} StreamEvent;
