/* What comes from the source, by either way of reading it. */
#pragma once

#include "base/bytes.h"

typedef enum {
    STREAM_NOTHING, /* all that has come is read */
    STREAM_DATA,
    STREAM_KEEPALIVE,
} StreamEventKind;

typedef struct {
    StreamEventKind kind;
    int64_t sent_us;  /* by the source's clock */
    Cursor data;      /* a pgoutput message, which lives until the next event */
    uint64_t lsn;     /* keepalive: every commit that starts before this has been sent; data: where it is in the log */
    bool wants_reply; /* keepalive: nothing more may come until that is acknowledged */
    bool has_sequel;  /* keepalive: the source has more, which will take it a while */
} StreamEvent;
