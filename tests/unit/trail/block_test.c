#include "tests/unit/trail/tape.h"

static const BlockHead HEAD = {
    .after = 3, .through = {UINT64_MAX, 5, 600, -7}, .part = 2, .open = true, .describes = true, .has_sequel = true};

/* Returns whether the records were compressed. */
static bool round_trip(const char *records, size_t length)
{
    g_auto(Press) press = press_new(PRESS_SMALL);
    Cursor bytes = block_encode(&HEAD, records, length, &press.compressor, press.encoded).whole;
    const Block block = next_block(&bytes);
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    g_autoptr(GBytes) read = block_records(&block, decompressor, NULL);
    g_autoptr(GBytes) written = g_bytes_new(records, length);

    ZSTD_freeDCtx(decompressor);
    cr_assert_eq(cursor_left(&bytes), 0);
    cr_assert(g_bytes_equal(read, written));
    cr_assert_arr_eq(&block.head.through, &HEAD.through, sizeof(Position));
    cr_assert(block.head.after == 3 && block.head.part == 2);
    cr_assert(block.head.open && block.head.describes && block.head.has_sequel);
    return block.uncompressed_bytes > 0;
}

Test(block, comes_back_whole_and_is_compressed_only_where_that_pays)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    char records[4096] = {0};

    cr_assert_not(round_trip(records, 0));
    cr_assert_not(round_trip(records, 20));
    cr_assert(round_trip(records, sizeof records));
    for (size_t i = 0; i < sizeof records; i++) {
        records[i] = (char)g_rand_int(random);
    }
    cr_assert_not(round_trip(records, sizeof records));
}

Test(block, is_never_found_with_a_bit_flipped)
{
    g_autoptr(GString) encoded = g_string_new(NULL);

    block_encode(&HEAD, "records", 7, NULL, encoded);
    for (size_t bit = 0; bit < encoded->len * 8; bit++) {
        g_autofree uint8_t *damaged = g_memdup2(encoded->str, encoded->len);
        g_autoptr(GError) error = NULL;
        Cursor bytes = cursor_over(damaged, encoded->len);
        Block block;
        bool found = true;
        damaged[bit / 8] ^= (uint8_t)(1U << bit % 8);
        const bool waits_for_more = block_parse(&bytes, &block, &found, &error);
        const bool hit_the_length = bit / 8 >= 8 && bit / 8 < 12;
        cr_assert(!found && (waits_for_more ? hit_the_length : error_is(error, ERROR_CORRUPT)), "bit %zu", bit);
    }
}

Test(block, leaves_a_stream_with_its_last_byte)
{
    g_autoptr(GString) encoded = g_string_new(NULL);
    g_auto(BlockStream) stream = block_stream_new();

    block_encode(&HEAD, "records", 7, NULL, encoded);
    for (size_t i = 0; i < 2 * encoded->len; i++) {
        const Block *block = NULL;
        g_string_append_c(block_stream_input(&stream), encoded->str[i % encoded->len]);
        cr_assert(block_stream_next(&stream, &block, NULL));
        cr_assert_eq(block != NULL, (i + 1) % encoded->len == 0);
        cr_assert(block == NULL || memcmp(block->payload.at, "records", 7) == 0);
    }
}
