/* The channels of a connection. Each passes the Data frames that have its number from the loop to a worker thread.
 * Thread-safe. */
#pragma once

#include "base/latch.h"
#include "proto/protocol.pb-c.h"

typedef struct Channels Channels;

Channels *channels_new(void);
void channels_free(Channels *channels);

/* Wakes `latch` for each frame. The peer may send at most `capacity_bytes` ahead of channels_take(). */
uint32_t channels_open(Channels *channels, Latch *latch, size_t capacity_bytes);
void channels_close(Channels *channels, uint32_t number);
/* Sets `*bytes` to the next piece, or to NULL if there is none yet. After the last piece of a channel that has ended,
 * fails with ERROR_RETRY, or with ERROR_PROBLEM if the peer said that the cause is permanent. */
MUST_CHECK bool channels_take(Channels *channels, uint32_t number, GBytes **bytes, GError **error);

/* Takes over the bytes of `data`. Drops them if the channel is closed, and fails if they exceed its capacity. */
MUST_CHECK bool channels_deliver(Channels *channels, Pb__Data *data, GError **error);
void channels_end(Channels *channels, const Pb__Cancel *gone);
/* Also ends those that are opened later. */
void channels_end_all(Channels *channels);
bool channels_have_ended(Channels *channels);
