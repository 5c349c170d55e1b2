/* Turns a run of transactions into blocks, and hands each to a sink. One thread; no I/O of its own. */
#pragma once

#include "proto/plan.pb-c.h"
#include "trail/block.h"

/* Borrows the block. */
typedef bool (*BlockSink)(void *context, const Block *block, GError **error);

/* What the packers of one thread share. */
typedef struct {
    Compressor compressor;
    GString *encoded;
    size_t full_bytes; /* of records, at which a block is handed over */
} BlockEncoder;

/* The values are zstd's levels. */
typedef enum {
    COMPRESS_FAST = -3, /* for a trail that stays near the source */
    COMPRESS_SMALL = 1, /* for one that goes to a distant site */
} CompressionLevel;

BlockEncoder block_encoder_new(CompressionLevel aim);
void block_encoder_clear(BlockEncoder *encoder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockEncoder, block_encoder_clear)

typedef struct {
    GString *records; /* append a transaction's records here, and call block_builder_spill() after each */

    BlockEncoder *encoder;
    BlockSink sink;
    void *context;
    uint64_t after; /* what the next block names as its predecessor */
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
/* Hands over what fills a block. */
MUST_CHECK bool block_builder_spill(BlockBuilder *builder, GError **error);
/* `position` is the transaction's, though its LSN may now be that of the commit's end. */
MUST_CHECK bool block_builder_commit(BlockBuilder *builder, const Position *position, GError **error);
/* Hands over the whole transactions, if any are waiting. */
MUST_CHECK bool block_builder_flush(BlockBuilder *builder, GError **error);
/* The same, in a block which says that more is coming. */
MUST_CHECK bool block_builder_flush_early(BlockBuilder *builder, GError **error);

/* Between transactions: hands over a cut, as a transaction and a block of its own. */
MUST_CHECK bool block_builder_cut(BlockBuilder *builder, const Position *position, const Pb__Cut *cut, GError **error);
/* Between transactions: says that what lies before `sequence` is missing from this trail. */
MUST_CHECK bool block_builder_gap(BlockBuilder *builder, uint64_t sequence, GError **error);

/* The same for all up to `position`, and hands over an empty block, so that a reader learns of it at once. */
MUST_CHECK bool block_builder_show_gap(BlockBuilder *builder, const Position *position, GError **error);

static inline bool block_builder_has_commits(const BlockBuilder *builder)
{
    return builder->committed_bytes > 0;
}
