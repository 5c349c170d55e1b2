#include "tests/unit/trail/disk.h"

TestSuite(reader, .init = disk_set_up, .fini = disk_tear_down);

#define LARGE "B3 " WIDE " " WIDE " I0:b"
#define SCRIPT "C1 B2 I0:a . | " LARGE " . C4 B5 . B6 . | B8 ."

/* By the reader's position. 5 and 6 share a block, and 7 is not in this trail. */
static const char *const FOLLOWING[] = {
    "C1 B2 I0:a " LARGE " C4 B5 B6 B8",
    "C1 B2 I0:a " LARGE " C4 B5 B6 B8",
    "C1 " LARGE " C4 B5 B6 B8",
    "C4 B5 B6 B8",
    "C4 B5 B6 B8",
    "C4 B5 B6 B8",
    "C4 B8",
    "C4 B8",
    "C4",
};

static void assert_reads_from(uint64_t first)
{
    for (uint64_t sequence = first; sequence < G_N_ELEMENTS(FOLLOWING); sequence++) {
        assert_text(records_after(disk_trail(), sequence), FOLLOWING[sequence]);
    }
}

Test(reader, gets_the_last_cut_and_then_what_follows_however_segments_fall)
{
    static const uint64_t sizes[] = {BLOCK_PER_SEGMENT, 200, 250, 300, 400, ONE_SEGMENT};

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        disk_tear_down();
        disk_set_up();
        disk_open(sizes[i]);
        disk_commit(SCRIPT);
        assert_reads_from(0);
        disk_open(sizes[i]);
        assert_reads_from(0);
    }
}

Test(reader, misses_nothing_unacknowledged_after_a_purge)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit(SCRIPT);
    for (uint64_t acknowledged = 0; acknowledged <= 8; acknowledged++) {
        disk_purge(acknowledged);
        assert_reads_from(acknowledged);
    }
    assert_text(disk_segments(), "8");
}

Test(reader, can_tell_the_gap_from_a_purged_position)
{
    const Position after = position_at(2);

    disk_open(BLOCK_PER_SEGMENT);
    disk_commit(SCRIPT);
    disk_purge(6);
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &after);
    assert_text(drain(reader, heads_in), "3>4c 6>8");
}

Test(reader, never_starts_in_the_middle_of_a_purged_transaction)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 " LARGE " . B4 .");
    disk_purge(3);
    assert_text(records_after(disk_trail(), 1), "C1 B4");
}

Test(reader, starts_over_from_a_position_of_another_epoch)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit(SCRIPT);
    for (uint64_t sequence = 5; sequence <= 500; sequence *= 100) {
        g_autoptr(TrailReader) reader =
            trail_reader_new(disk_trail(), &(Position){.epoch = TEST_EPOCH + 1, .sequence = sequence});
        assert_text(drain(reader, records_in), FOLLOWING[0]);
    }
}

Test(reader, waits_until_the_trail_has_reached_its_position)
{
    const Position after = position_at(4);

    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 .");
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &after);
    assert_text(drain(reader, records_in), "");
    disk_commit("C3 B4 . | B5 .");
    assert_text(drain(reader, records_in), "C3 B5");
}

Test(reader, is_told_to_retry_once_the_writer_closes)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    GError *error = NULL;

    disk_open(ONE_SEGMENT);
    disk_commit("C1");
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &(Position){0});
    disk_close();
    cr_assert_not(trail_reader_read(reader, 100, bytes, &error));
    assert_error(&error, ERROR_RETRY, "closed");
}

/* As a receiver would: returns whether all was sound, and blames the reader if not. */
static bool ship(Trail *trail)
{
    g_autoptr(TrailReader) reader = trail_reader_new(trail, &(Position){0});
    g_auto(BlockStream) stream = block_stream_new();

    for (;;) {
        const Block *block = NULL;
        if (!block_stream_next(&stream, &block, NULL)) {
            trail_reader_report_damage(reader, "as the test meant");
            return false;
        }
        if (block != NULL) {
            continue;
        }
        GString *input = block_stream_input(&stream);
        const size_t before = input->len;
        if (!trail_reader_read(reader, 29, input, NULL)) {
            return false;
        }
        if (input->len == before) {
            cr_assert_eq(before, 0, "a receiver would wait for the rest of a block");
            return true;
        }
    }
}

static void assert_mended(uint64_t segment, size_t at, bool is_cut)
{
    disk_tear_down();
    disk_set_up();
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 I0:a . | B3 .");
    g_autoptr(GString) file = disk_load(segment);
    file->str[at] ^= (char)(1 << at % 8);
    disk_store(segment, file->str, is_cut ? at : file->len);
    /* A cut between two blocks is a gap already. */
    cr_assert(!ship(disk_trail()) || is_cut, "at byte %zu of segment %" PRIu64, at, segment);

    cr_assert(trail_writer_purge(disk.writer, NULL));
    disk_commit("B4 .");
    disk_open(BLOCK_PER_SEGMENT);
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &(Position){0});
    const char *heads = drain(reader, heads_in);
    const char *const gaps[] = {"0>1c 2>3 3>4", "0>1c 2>3 3>3 3>4", "0>1c 3>3 3>4", NULL};
    cr_assert(g_strv_contains(gaps, heads), "%s at byte %zu of segment %" PRIu64, heads, at, segment);
}

Test(reader, turns_a_flipped_bit_or_a_cut_at_any_byte_into_a_gap)
{
    for (uint64_t segment = 2; segment <= 3; segment++) {
        disk_tear_down();
        disk_set_up();
        disk_open(BLOCK_PER_SEGMENT);
        disk_commit("C1 B2 I0:a . | B3 .");
        g_autoptr(GString) file = disk_load(segment);
        for (size_t at = 0; at < file->len; at++) {
            assert_mended(segment, at, false);
            assert_mended(segment, at, true);
        }
    }
}

Test(reader, is_told_to_retry_once_the_trail_is_purged_past_it)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    GError *error = NULL;

    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1");
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &(Position){0});
    assert_text(drain(reader, records_in), "C1");
    disk_commit("B2 . | B3 .");
    cr_assert(trail_writer_drop_consumer(disk.writer, NULL));
    cr_assert_not(trail_reader_read(reader, 100, bytes, &error));
    assert_error(&error, ERROR_RETRY, "purged");
    cr_assert_eq(trail_damage(disk_trail()), 0);
}

Test(reader, sees_a_gap_for_a_segment_that_ends_within_the_block_that_it_seeks)
{
    const Position after = position_at(2);
    g_autoptr(GString) blocks = g_string_new(NULL);
    GError *error = NULL;

    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 I0:a . | B3 I0:b . | B4 I0:c . | B5 I0:d .");
    g_autoptr(GString) bytes = disk_load(trail_find_segment(disk_trail(), 2));
    disk_store(trail_find_segment(disk_trail(), 2), bytes->str, bytes->len - 1);
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &after);
    for (size_t before = 0; trail_reader_read(reader, 29, blocks, &error); before = blocks->len) {
        cr_assert_gt(blocks->len, before);
    }
    assert_error(&error, ERROR_RETRY, "ends in the middle of a block");
    cr_assert(trail_writer_sync(disk.writer, NULL) && trail_writer_purge(disk.writer, NULL));
    g_autoptr(TrailReader) next = trail_reader_new(disk_trail(), &after);
    assert_text(drain(next, heads_in), "0>1c 3>4 4>5 5>5");
}
