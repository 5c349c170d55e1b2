#include "net/frame.h"

#include "base/bytes.h"

enum {
    LENGTH_BYTES = 4,
    UNPACKED_FACTOR = 8,
    PLAIN_MAX_BYTES = 1 << 20,
    REPORT_MAX_BYTES = 4 << 20,
    ALL_SPOKES_MAX_BYTES = 64 << 20,
};

size_t frame_max_bytes(Role sender, Role receiver)
{
    if (sender == ROLE_GUEST) {
        return GREETING_MAX_BYTES;
    }
    /* A capture gets every spoke's vars, an ingest every table's entry, and the operator every spoke's state. The
     * other hub gets every node's records. */
    if (receiver == ROLE_CAPTURE || receiver == ROLE_INGEST || receiver == ROLE_OPERATOR ||
        (sender == ROLE_HUB && receiver == ROLE_HUB)) {
        return ALL_SPOKES_MAX_BYTES;
    }
    /* A spoke names each table that needs to be copied. A spoke and an ingest send the rows of discards. */
    return sender == ROLE_SPOKE || sender == ROLE_INGEST ? REPORT_MAX_BYTES : PLAIN_MAX_BYTES;
}

/* Reserves one piece of the buffer, because each piece becomes a TLS record of its own. */
size_t frame_write(struct evbuffer *output, const Pb__Frame *frame)
{
    const size_t length = pb__frame__get_packed_size(frame);
    struct evbuffer_iovec room;

    if (evbuffer_reserve_space(output, (ev_ssize_t)(LENGTH_BYTES + length), &room, 1) == 1) {
        room.iov_len = LENGTH_BYTES + pb__frame__pack(frame, put_integer(room.iov_base, length, LENGTH_BYTES));
        evbuffer_commit_space(output, &room, 1);
    }
    return length;
}

bool frame_read(struct evbuffer *input, size_t max_bytes, Pb__Frame **frame, GError **error)
{
    uint8_t header[LENGTH_BYTES];

    *frame = NULL;
    if (evbuffer_copyout(input, header, sizeof header) < LENGTH_BYTES) {
        return true;
    }
    Cursor cursor = cursor_over(header, sizeof header);
    const size_t length = cursor_u32(&cursor);
    if (length > max_bytes) {
        return error_set(error, ERROR_CORRUPT, "a frame of %zu bytes is over the limit of %zu", length, max_bytes);
    }
    if (evbuffer_get_length(input) < LENGTH_BYTES + length) {
        return true;
    }
    const uint8_t *bytes = evbuffer_pullup(input, (ev_ssize_t)(LENGTH_BYTES + length));
    *frame =
        message_unpack_within(&pb__frame__descriptor, bytes + LENGTH_BYTES, length, max_bytes * UNPACKED_FACTOR, error);
    evbuffer_drain(input, LENGTH_BYTES + length);
    return *frame != NULL;
}
