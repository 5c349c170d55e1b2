#include "trail/block.h"

#include "proto/message.h"

#include <xxhash.h>
#include <zstd_errors.h>

enum {
    CHECKSUM_BYTES = 8,
    LENGTH_BYTES = 4,
    HEADER_BYTES = BLOCK_PREFIX_BYTES + 1,
    WORTH_COMPRESSING_BYTES = 512,
    TRUSTED_BYTES = 4 << 20,
    GROWTH = 4,
};

/* Writes all but the checksum and the length, and returns where the payload goes. */
static uint8_t *put_envelope(uint8_t *start, const BlockHead *head, uint32_t uncompressed_bytes)
{
    Pb__Envelope envelope = PB__ENVELOPE__INIT;

    envelope.after = head->after;
    envelope.after_time_us = head->after_time_us;
    envelope.epoch = head->through.epoch;
    envelope.sequence = head->through.sequence;
    envelope.lsn = head->through.lsn;
    envelope.time_us = head->through.time_us;
    envelope.landmark_lsn = head->through.landmark.lsn;
    envelope.landmark_time_us = head->through.landmark.time_us;
    envelope.part = head->part;
    envelope.open = head->open;
    envelope.is_cut = head->is_cut;
    envelope.is_partial_cut = head->is_partial_cut;
    envelope.more_follows = head->more_follows;
    envelope.uncompressed_bytes = uncompressed_bytes;
    start[HEADER_BYTES - 1] = (uint8_t)pb__envelope__pack(&envelope, start + HEADER_BYTES);
    return start + HEADER_BYTES + start[HEADER_BYTES - 1];
}

Block block_encode(const BlockHead *head, const void *records, size_t length, const Compressor *compressor,
                   GString *out)
{
    g_string_truncate(out, 0);
    uint8_t *start = bytes_reserve(out, HEADER_BYTES + UINT8_MAX + length);
    Block block = {.head = *head};

    if (compressor != NULL && length >= WORTH_COMPRESSING_BYTES) {
        uint8_t *payload = put_envelope(start, head, (uint32_t)length);
        const size_t compressed =
            ZSTD_compressCCtx(compressor->context, payload, length, records, length, compressor->level);
        if (!ZSTD_isError(compressed)) {
            block.uncompressed_bytes = (uint32_t)length;
            block.payload = cursor_over(payload, compressed);
        }
    }
    if (block.uncompressed_bytes == 0) {
        uint8_t *payload = put_envelope(start, head, 0);
        block.payload = (Cursor){payload, put_bytes(payload, records, length), false};
    }
    bytes_advance(out, block.payload.end);
    put_integer(start + CHECKSUM_BYTES, out->len, LENGTH_BYTES);
    put_integer(start, XXH3_64bits(start + CHECKSUM_BYTES, out->len - CHECKSUM_BYTES), CHECKSUM_BYTES);
    block.whole = cursor_over(start, out->len);
    return block;
}

size_t block_length(const uint8_t prefix[BLOCK_PREFIX_BYTES])
{
    Cursor length = cursor_over(prefix + CHECKSUM_BYTES, LENGTH_BYTES);
    return cursor_u32(&length);
}

static bool read_envelope(Cursor bytes, Block *block, GError **error)
{
    g_autoptr(Pb__Envelope) envelope = message_unpack(&pb__envelope__descriptor, bytes.at, cursor_left(&bytes), error);

    if (envelope == NULL) {
        return false;
    }
    block->head = (BlockHead){
        .after = envelope->after,
        .after_time_us = envelope->after_time_us,
        .through = {envelope->epoch,
                    envelope->sequence,
                    envelope->lsn,
                    envelope->time_us,
                    {envelope->landmark_lsn, envelope->landmark_time_us}},
        .part = envelope->part,
        .open = envelope->open,
        .is_cut = envelope->is_cut,
        .is_partial_cut = envelope->is_partial_cut,
        .more_follows = envelope->more_follows,
    };
    block->uncompressed_bytes = envelope->uncompressed_bytes;
    return block->uncompressed_bytes <= BLOCK_MAX_BYTES ||
           error_set(error, ERROR_CORRUPT, "a block is over the limit of %d bytes", BLOCK_MAX_BYTES);
}

bool block_parse(Cursor *bytes, Block *block, bool *found, GError **error)
{
    Cursor header = *bytes;
    const uint64_t checksum = cursor_u64(&header);
    const size_t length = cursor_u32(&header);

    *found = false;
    if (!header.failed && (length < HEADER_BYTES || length > BLOCK_MAX_BYTES)) {
        return error_set(error, ERROR_CORRUPT, "a block has the impossible length %zu", length);
    }
    if (header.failed || cursor_left(bytes) < length) {
        return true;
    }
    if (XXH3_64bits(bytes->at + CHECKSUM_BYTES, length - CHECKSUM_BYTES) != checksum) {
        return error_set(error, ERROR_CORRUPT, "a block does not match its checksum");
    }
    block->whole = cursor_take(bytes, length);
    block->payload = (Cursor){header.at, block->whole.end, false};
    const Cursor envelope = cursor_take(&block->payload, cursor_u8(&block->payload));
    if (envelope.failed) {
        return error_set(error, ERROR_CORRUPT, "a block is shorter than its envelope");
    }
    *found = read_envelope(envelope, block, error);
    return *found;
}

GBytes *block_records(const Block *block, ZSTD_DCtx *decompressor, GError **error)
{
    const size_t length = block->uncompressed_bytes;

    if (length == 0) {
        return g_bytes_new(block->payload.at, cursor_left(&block->payload));
    }
    /* The stated length may be false. So the buffer grows only as fast as the payload fills it. */
    for (size_t room = MIN(length, TRUSTED_BYTES + cursor_left(&block->payload) * GROWTH);;
         room = MIN(length, room * GROWTH)) {
        g_autofree void *records = g_malloc(room);
        const size_t result =
            ZSTD_decompressDCtx(decompressor, records, room, block->payload.at, cursor_left(&block->payload));
        if (result == length) {
            return g_bytes_new_take(g_steal_pointer(&records), length);
        }
        if (room == length || ZSTD_getErrorCode(result) != ZSTD_error_dstSize_tooSmall) {
            error_set(error, ERROR_CORRUPT, "a block cannot be decompressed");
            return NULL;
        }
    }
}

bool block_has_huge_row(const Block *block)
{
    return !block->head.is_cut && MAX(block->uncompressed_bytes, cursor_left(&block->payload)) >= HUGE_ROW_BYTES;
}

BlockStream block_stream_new(void)
{
    return (BlockStream){.buffer = g_string_new(NULL)};
}

void block_stream_clear(BlockStream *stream)
{
    g_string_free(stream->buffer, TRUE);
}

GString *block_stream_input(BlockStream *stream)
{
    if (stream->start == stream->buffer->len) {
        bytes_reset(&stream->buffer);
    } else if (stream->start > 0) {
        g_string_erase(stream->buffer, 0, (gssize)stream->start);
    }
    stream->start = 0;
    return stream->buffer;
}

bool block_stream_next(BlockStream *stream, const Block **block, GError **error)
{
    Cursor bytes = cursor_over(stream->buffer->str + stream->start, stream->buffer->len - stream->start);
    bool found = false;
    const bool is_valid = block_parse(&bytes, &stream->block, &found, error);

    stream->start = stream->buffer->len - cursor_left(&bytes);
    *block = found ? &stream->block : NULL;
    return is_valid;
}

Pb__Cut *block_cut(const Block *block, GError **error)
{
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    g_autoptr(GBytes) records = block_records(block, decompressor, error);
    Record record;

    ZSTD_freeDCtx(decompressor);
    if (records == NULL) {
        return NULL;
    }
    Cursor cursor = cursor_over_bytes(records);
    return record_read(&cursor, &record, error) ? record_read_cut(&record, error) : NULL;
}

bool block_visit(const Block *block, ZSTD_DCtx *decompressor, RecordVisitor visit, void *context, GError **error)
{
    g_autoptr(GBytes) bytes = block_records(block, decompressor, error);

    if (bytes == NULL) {
        return false;
    }
    for (Cursor records = cursor_over_bytes(bytes); cursor_left(&records) > 0;) {
        Record record;
        if (!record_read(&records, &record, error) || !visit(context, &record, bytes, error)) {
            return false;
        }
    }
    return true;
}
