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

Test(reader, gets_the_description_and_then_what_follows_however_segments_fall)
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
        g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &(Position){TEST_EPOCH + 1, sequence, 0, 0});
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
