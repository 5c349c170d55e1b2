/* A link's open channels: bytes on their way from the loop to worker threads. Private to the link; thread-safe. */
#pragma once

#include "base/latch.h"
#include "proto/protocol.pb-c.h"

typedef struct Channels Channels;

Channels *channels_new(void);
void channels_free(Channels *channels);

uint32_t channels_open(Channels *channels, Latch *latch, size_t capacity_bytes);
void channels_close(Channels *channels, uint32_t number);
MUST_CHECK bool channels_take(Channels *channels, uint32_t number, GBytes **bytes, GError **error);

/* Takes the bytes out of `data`. Those for a closed channel were in flight, and are dropped. */
MUST_CHECK bool channels_deliver(Channels *channels, Pb__Data *data, GError **error);
void channels_end(Channels *channels, const Pb__Cancel *gone);
/* Also ends those that are opened later. */
void channels_end_all(Channels *channels);
