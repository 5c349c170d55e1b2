/* Blocks in memory, written and read in the notation of notation.h. All inline, for the tests of several folders. */
#pragma once

#include "tests/unit/proto/notation.h"
#include "trail/block_builder.h"
#include "trail/reader.h"

/* A block builder, and the blocks that it has emitted. */
typedef struct {
    BlockEncoder encoder;
    BlockBuilder builder;
    GString *blocks;
} Tape;

static inline bool tape_sink(void *blocks, const Block *block, GError **error)
{
    (void)error;
    g_string_append_len(blocks, (const char *)block->whole.at, (gssize)cursor_left(&block->whole));
    return true;
}

static inline Tape *tape_new(uint64_t after)
{
    const Position end = position_at(after);
    Tape *tape = g_new(Tape, 1);

    tape->encoder = block_encoder_new(COMPRESS_FAST);
    tape->blocks = g_string_new(NULL);
    tape->builder = block_builder_new(&tape->encoder, &end, tape_sink, tape->blocks);
    return tape;
}

static inline void tape_free(Tape *tape)
{
    block_builder_clear(&tape->builder);
    block_encoder_clear(&tape->encoder);
    g_string_free(tape->blocks, TRUE);
    g_free(tape);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tape, tape_free)

/* Besides records, "." commits, "|" flushes, and "C5" is `cut` at sequence 5. */
static inline void pack(BlockBuilder *builder, const Pb__Cut *cut, const char *script)
{
    g_auto(GStrv) words = g_strsplit(script, " ", -1);

    for (char **word = words; *word != NULL; word++) {
        const Position position = position_at(g_ascii_strtoull(*word + 1, NULL, 10));
        if (**word == 'B') {
            block_builder_begin(builder, &position);
        } else if (**word == 'C') {
            cr_assert(block_builder_cut(builder, &position, cut, NULL));
        } else if (**word == '.') {
            cr_assert(block_builder_commit(builder, &builder->current, NULL));
        } else if (**word == '|') {
            cr_assert(block_builder_flush(builder, NULL));
        } else {
            write_record(builder->records, *word);
            cr_assert(block_builder_spill(builder, NULL));
        }
    }
}

static inline Block next_block(Cursor *bytes)
{
    Block block;
    bool found = false;

    cr_assert(block_parse(bytes, &block, &found, NULL) && found);
    return block;
}

/* The records of all the blocks. A cut shows its sequence, as "C5". */
static inline const char *records_in(const GString *blocks)
{
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    GString *text = g_string_new(NULL);

    for (Cursor bytes = cursor_over(blocks->str, blocks->len); cursor_left(&bytes) > 0;) {
        const Block block = next_block(&bytes);
        g_autoptr(GBytes) records = block_records(&block, decompressor, NULL);
        describe_records(text, cursor_over_bytes(records));
        if (block.head.is_cut) {
            g_string_append_printf(text, "%" PRIu64, block.head.through.sequence);
        }
    }
    ZSTD_freeDCtx(decompressor);
    return lasting(text);
}

/* Each block as "after>through", then ".part" unless that is 0, "+" if it is open and "c" if it describes. */
static inline const char *heads_in(const GString *blocks)
{
    GString *text = g_string_new(NULL);

    for (Cursor bytes = cursor_over(blocks->str, blocks->len); cursor_left(&bytes) > 0;) {
        const BlockHead head = next_block(&bytes).head;
        g_string_append_printf(next_word(text), "%" PRIu64 ">%" PRIu64, head.after, head.through.sequence);
        if (head.part > 0) {
            g_string_append_printf(text, ".%u", head.part);
        }
        g_string_append(text, head.open ? "+" : head.is_cut ? "c" : "");
    }
    return lasting(text);
}

/* Flushes, and takes the records off the tape. */
static inline const char *tape_take(Tape *tape)
{
    cr_assert(block_builder_flush(&tape->builder, NULL));
    const char *text = records_in(tape->blocks);
    g_string_truncate(tape->blocks, 0);
    return text;
}

/* Reads to the readable end, in pieces smaller than any block, and passes the bytes through `describe`. */
static inline const char *drain(TrailReader *reader, const char *(*describe)(const GString *blocks))
{
    g_autoptr(GString) blocks = g_string_new(NULL);
    bool read = true;

    for (size_t before = SIZE_MAX; read && before != blocks->len;) {
        before = blocks->len;
        read = trail_reader_read(reader, 29, blocks, NULL);
    }
    cr_assert(read);
    return describe(blocks);
}

static inline const char *records_after(Trail *trail, uint64_t sequence)
{
    const Position after = position_at(sequence);
    g_autoptr(TrailReader) reader = trail_reader_new(trail, &after);

    return drain(reader, records_in);
}
