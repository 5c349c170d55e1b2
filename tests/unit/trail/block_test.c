#include "tests/unit/trail/tape.h"

static const BlockHead HEAD = {
    .after = 3, .through = {UINT64_MAX, 5, 600, -7}, .part = 2, .open = true, .is_cut = true, .more_follows = true};

/* Returns whether the records were compressed. */
static bool round_trip(const char *records, size_t length)
{
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_SMALL);
    Cursor bytes = block_encode(&HEAD, records, length, &encoder.compressor, encoder.encoded).whole;
    const Block block = next_block(&bytes);
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();
    g_autoptr(GBytes) read = block_records(&block, decompressor, NULL);
    g_autoptr(GBytes) written = g_bytes_new(records, length);

    ZSTD_freeDCtx(decompressor);
    cr_assert_eq(cursor_left(&bytes), 0);
    cr_assert(g_bytes_equal(read, written));
    cr_assert_arr_eq(&block.head.through, &HEAD.through, sizeof(Position));
    cr_assert(block.head.after == 3 && block.head.part == 2);
    cr_assert(block.head.open && block.head.is_cut && block.head.more_follows);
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

/* The records of a block that holds `held_bytes` of zeros, and says that it holds `claimed_bytes`. */
static GBytes *inflate(size_t held_bytes, uint32_t claimed_bytes, GError **error)
{
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_SMALL);
    g_autofree void *zeros = g_malloc0(held_bytes);
    Block block = block_encode(&HEAD, zeros, held_bytes, &encoder.compressor, encoder.encoded);
    ZSTD_DCtx *decompressor = ZSTD_createDCtx();

    block.uncompressed_bytes = claimed_bytes;
    GBytes *records = block_records(&block, decompressor, error);
    ZSTD_freeDCtx(decompressor);
    return records;
}

Test(block, may_hold_thousands_of_times_its_size)
{
    g_autoptr(GBytes) records = inflate(300 << 20, 300 << 20, NULL);

    cr_assert_eq(g_bytes_get_size(records), 300 << 20);
}

Test(block, is_refused_if_it_holds_more_than_it_says)
{
    GError *error = NULL;

    cr_assert_null(inflate(20 << 20, (20 << 20) - 1, &error));
    assert_error(&error, ERROR_CORRUPT, "cannot be decompressed");
}

static uint64_t peak_address_space_kb(void)
{
    g_autofree char *status = NULL;

    cr_assert(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
    return g_ascii_strtoull(strstr(status, "VmPeak:") + strlen("VmPeak:"), NULL, 10);
}

Test(block, allocates_nothing_for_a_false_length)
{
    const uint64_t before_kb = peak_address_space_kb();
    GError *error = NULL;

    cr_assert_null(inflate(5 << 20, 1 << 30, &error));
    assert_error(&error, ERROR_CORRUPT, "cannot be decompressed");
    cr_assert_lt(peak_address_space_kb() - before_kb, 256 << 10);
}

Test(block, is_refused_unread_if_it_says_that_it_is_over_the_limit)
{
    uint8_t prefix[BLOCK_PREFIX_BYTES] = {0};
    Cursor bytes = cursor_over(prefix, sizeof prefix);
    GError *error = NULL;
    bool found = false;

    put_integer(prefix + sizeof(uint64_t), BLOCK_MAX_BYTES + 1, sizeof(uint32_t));
    cr_assert_not(block_parse(&bytes, &(Block){0}, &found, &error));
    assert_error(&error, ERROR_CORRUPT, "impossible length");
}
