/* Packs transactions into blocks, and passes each block to a sink. One thread; no I/O of its own. */
#pragma once

#include "proto/plan.pb-c.h"
#include "trail/block.h"

/* Borrows the block. */
typedef bool (*BlockSink)(void *context, const Block *block, GError **error);

/* What the builders of one thread share. */
typedef struct {
    Compressor compressor;
    GString *encoded;
    size_t full_bytes; /* a block is full with so many bytes of records */
} BlockEncoder;

/* The values are zstd's levels. */
typedef enum {
    COMPRESS_FAST = -3, /* for a trail that stays near the source */
    COMPRESS_SMALL = 1, /* for one that goes to a distant site */
} CompressionLevel;

BlockEncoder block_encoder_new(CompressionLevel level);
void block_encoder_clear(BlockEncoder *encoder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockEncoder, block_encoder_clear)

typedef struct {
    GString *records; /* append a transaction's records here, and call block_builder_spill() after each */

    BlockEncoder *encoder;
    BlockSink sink;
    void *context;
    uint64_t after; /* BlockHead.after of the next block */
    int64_t after_time_us;
    Position committed;     /* the last whole transaction */
    size_t committed_bytes; /* how much of `records` is whole transactions */
    int64_t oldest_us;      /* the time of the first of those */
    Position current;       /* the last transaction that was begun */
    uint32_t part;
} BlockBuilder;

/* `end` is where the trail stands. */
BlockBuilder block_builder_new(BlockEncoder *encoder, const Position *end, BlockSink sink, void *context);
void block_builder_clear(BlockBuilder *builder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockBuilder, block_builder_clear)

void block_builder_begin(BlockBuilder *builder, const Position *position);
/* Emits blocks if there are enough records to fill one. */
MUST_CHECK bool block_builder_spill(BlockBuilder *builder, GError **error);
/* `position` is the transaction's, though its LSN may now be that of the commit's end. */
MUST_CHECK bool block_builder_commit(BlockBuilder *builder, const Position *position, GError **error);
/* Emits the whole transactions, if any are waiting. */
MUST_CHECK bool block_builder_flush(BlockBuilder *builder, GError **error);
/* The same, with `more_follows` set. */
MUST_CHECK bool block_builder_flush_early(BlockBuilder *builder, GError **error);

/* Between transactions: emits a cut, as a transaction and a block of its own. */
MUST_CHECK bool block_builder_cut(BlockBuilder *builder, const Position *position, const Pb__Cut *cut, GError **error);
/* Between transactions: records that the transactions up to `sequence` are missing from this trail. */
MUST_CHECK bool block_builder_gap(BlockBuilder *builder, uint64_t sequence, GError **error);

/* The same, and emits an empty block, so that a reader sees the gap at once. */
MUST_CHECK bool block_builder_show_gap(BlockBuilder *builder, const Position *position, GError **error);

static inline bool block_builder_has_commits(const BlockBuilder *builder)
{
    return builder->committed_bytes > 0;
}
