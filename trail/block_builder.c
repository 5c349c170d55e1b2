#include "trail/block_builder.h"

#include "proto/record.h"

enum {
    FULL_BYTES = 256 << 10
};

BlockEncoder block_encoder_new(CompressionLevel level)
{
    return (BlockEncoder){
        .compressor = {ZSTD_createCCtx(), level}, .encoded = g_string_new(NULL), .full_bytes = FULL_BYTES};
}

void block_encoder_clear(BlockEncoder *encoder)
{
    ZSTD_freeCCtx(encoder->compressor.context);
    g_string_free(encoder->encoded, TRUE);
}

BlockBuilder block_builder_new(BlockEncoder *encoder, const Position *end, BlockSink sink, void *context)
{
    return (BlockBuilder){.records = g_string_new(NULL),
                          .encoder = encoder,
                          .sink = sink,
                          .context = context,
                          .after = end->sequence,
                          .after_time_us = end->time_us,
                          .committed = *end,
                          .current = *end};
}

void block_builder_clear(BlockBuilder *builder)
{
    g_string_free(builder->records, TRUE);
}

/* Makes a block of the first `length` bytes of the records. */
static bool emit(BlockBuilder *builder, BlockHead head, size_t length, GError **error)
{
    BlockEncoder *encoder = builder->encoder;

    head.after = builder->after;
    head.after_time_us = builder->after_time_us;
    head.part = builder->part;
    head.oldest_us = builder->committed_bytes > 0 ? builder->oldest_us : 0;

    const Block block = block_encode(&head, builder->records->str, length, &encoder->compressor, encoder->encoded);

    builder->part = head.open ? builder->part + 1 : 0;
    if (!head.open) {
        builder->after = head.through.sequence;
        builder->after_time_us = head.through.time_us;
    }
    builder->committed_bytes = 0;
    if (builder->records->allocated_len > 4 * encoder->full_bytes && length == builder->records->len) {
        /* A hub has a builder for each spoke. One large row must not leave each of them with a large buffer. */
        g_string_free(builder->records, TRUE);
        builder->records = g_string_new(NULL);
    } else {
        g_string_erase(builder->records, 0, (gssize)length);
    }
    const bool taken = builder->sink(builder->context, &block, error);
    bytes_reset(&encoder->encoded);
    return taken;
}

void block_builder_begin(BlockBuilder *builder, const Position *position)
{
    builder->current = *position;
    record_write_begin(builder->records, position);
}

static bool emit_commits(BlockBuilder *builder, bool more_follows, GError **error)
{
    return builder->committed_bytes == 0 ||
           emit(builder, (BlockHead){.through = builder->committed, .more_follows = more_follows},
                builder->committed_bytes, error);
}

bool block_builder_flush(BlockBuilder *builder, GError **error)
{
    return emit_commits(builder, false, error);
}

bool block_builder_flush_early(BlockBuilder *builder, GError **error)
{
    return emit_commits(builder, true, error);
}

bool block_builder_spill(BlockBuilder *builder, GError **error)
{
    const size_t full_bytes = builder->encoder->full_bytes;

    if (builder->records->len < full_bytes) {
        return true;
    }
    return emit_commits(builder, true, error) &&
           (builder->records->len < full_bytes ||
            emit(builder, (BlockHead){.through = builder->current, .open = true, .more_follows = true},
                 builder->records->len, error));
}

bool block_builder_commit(BlockBuilder *builder, const Position *position, GError **error)
{
    builder->oldest_us = builder->committed_bytes > 0 ? builder->oldest_us : position->time_us;
    builder->committed = *position;
    builder->committed_bytes = builder->records->len;
    return (builder->part == 0 && builder->records->len < builder->encoder->full_bytes) ||
           emit(builder, (BlockHead){.through = *position}, builder->records->len, error);
}

bool block_builder_cut(BlockBuilder *builder, const Position *position, const Pb__Cut *cut, GError **error)
{
    if (!block_builder_flush(builder, error)) {
        return false;
    }
    builder->current = builder->committed = *position;
    record_write_message(builder->records, RECORD_CUT, 0, cut);
    return emit(builder, (BlockHead){.through = *position, .is_cut = true, .is_partial_cut = cut->edit != NULL},
                builder->records->len, error);
}

bool block_builder_gap(BlockBuilder *builder, uint64_t sequence, GError **error)
{
    const bool flushed = block_builder_flush(builder, error);

    builder->after_time_us = sequence == builder->after ? builder->after_time_us : 0;
    builder->after = sequence;
    return flushed;
}

bool block_builder_show_gap(BlockBuilder *builder, const Position *position, GError **error)
{
    return block_builder_gap(builder, position->sequence, error) &&
           emit(builder, (BlockHead){.through = *position}, 0, error);
}
