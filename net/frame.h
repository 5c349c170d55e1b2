/* Frames as bytes: a length in four bytes, big-endian, and a Pb__Frame. No I/O. */
#pragma once

#include "certs/identity.h"
#include "proto/message.h"

#include <event2/buffer.h>

enum {
    GREETING_MAX_BYTES = 4 << 10
};

/* The limit for a frame after the Hello. */
size_t frame_max_bytes(Role sender, Role receiver);

/* Returns its length. */
size_t frame_write(struct evbuffer *output, const Pb__Frame *frame);
/* Takes the first frame out of `input`, or leaves `*frame` NULL until all of it has come. Fails with ERROR_CORRUPT as
 * soon as its length is known to be over `max_bytes`. That limit also bounds the memory for unpacking it. */
MUST_CHECK bool frame_read(struct evbuffer *input, size_t max_bytes, Pb__Frame **frame, GError **error);
