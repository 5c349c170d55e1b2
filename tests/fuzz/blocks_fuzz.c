/* A trail's bytes, with each block's checksum corrected, through decompression and the router. */
#include "proto/message.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/routing.h"

#include <xxhash.h>

enum {
    PIECE_BYTES = 200
};

static void add_block(GString *seed, const BlockHead *head, const GString *records, const Compressor *compressor)
{
    g_autoptr(GString) block = g_string_new(NULL);

    block_encode(head, records->str, records->len, compressor, block);
    g_string_append_len(seed, block->str, (gssize)block->len);
}

void fuzz_seed(GPtrArray *seeds)
{
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_SMALL);
    g_autoptr(Pb__Cut) cut = routing_sample_cut(0);
    g_autoptr(GString) description = g_string_new(NULL);
    g_autoptr(GString) few = routing_sample_records();
    g_autoptr(GString) many = g_string_new(NULL);
    GString *seed = g_string_new(NULL);

    record_write_message(description, RECORD_CUT, 0, cut);
    while (many->len < 1000) {
        g_string_append_len(many, few->str, (gssize)few->len);
    }
    add_block(seed, &(BlockHead){.is_cut = true}, description, NULL);
    add_block(seed, &(BlockHead){.after = 1, .open = true}, few, NULL);
    add_block(seed, &(BlockHead){.after = 1, .part = 1}, many, &encoder.compressor);
    g_ptr_array_add(seeds, seed);
}

static void fix_checksums(uint8_t *at, size_t left)
{
    while (left >= BLOCK_PREFIX_BYTES && block_length(at) >= BLOCK_PREFIX_BYTES && block_length(at) <= left) {
        const size_t length = block_length(at);
        put_integer(at, XXH3_64bits(at + sizeof(uint64_t), length - sizeof(uint64_t)), sizeof(uint64_t));
        at += length;
        left -= length;
    }
}

static bool take_block(Routing *routing, const Block *block)
{
    if (block->head.is_cut) {
        return routing_take_cut(routing, block_cut(block, NULL));
    }
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    g_autoptr(GBytes) records = block_records(block, decompressor, NULL);
    ZSTD_freeDCtx(decompressor);
    return records != NULL && routing_take_records(routing, &block->head, cursor_over_bytes(records));
}

static bool take_piece(Routing *routing, BlockStream *stream, Cursor piece)
{
    const Block *block = NULL;

    g_string_append_len(block_stream_input(stream), (const char *)piece.at, (gssize)cursor_left(&piece));
    while (block_stream_next(stream, &block, NULL)) {
        if (block == NULL || !take_block(routing, block)) {
            return block == NULL;
        }
    }
    return false;
}

void fuzz_one(Cursor input)
{
    g_autofree uint8_t *fixed = g_memdup2(input.at, cursor_left(&input));
    Cursor bytes = cursor_over(fixed, cursor_left(&input));
    g_autoptr(Routing) routing = routing_new();
    g_auto(BlockStream) stream = block_stream_new();

    fix_checksums(fixed, cursor_left(&bytes));
    while (cursor_left(&bytes) > 0 &&
           take_piece(routing, &stream, cursor_take(&bytes, MIN(cursor_left(&bytes), PIECE_BYTES)))) {
    }
}
