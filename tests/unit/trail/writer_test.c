#include "tests/unit/trail/disk.h"

#include <stdio.h>
#include <utime.h>

TestSuite(writer, .init = disk_set_up, .fini = disk_tear_down);

static const char *everything(void)
{
    return records_after(disk_trail(), 0);
}

static void assert_last_cut(const char *script)
{
    g_autoptr(Pb__Cut) cut = NULL;

    cr_assert(trail_writer_last_cut(disk.writer, &cut, NULL));
    assert_text(cut->origin->system, script);
}

Test(writer, begins_a_segment_once_the_last_is_full)
{
    disk_open(ONE_SEGMENT);
    disk_commit("C1 B2 . | B3 .");
    assert_text(disk_segments(), "1");
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("B4 . | B5 .");
    assert_text(disk_segments(), "1 2 3");
    assert_text(everything(), "C1 B2 B3 B4 B5");
}

Test(writer, keeps_exactly_the_whole_transactions_of_an_unsynced_tail_cut_at_any_byte)
{
    static const char *const scripts[] = {"C1", "B2 I0:a .", "B3 " WIDE " I0:b .", "B4 ."};
    static const char *const kept[] = {"", "C1", "C1 B2 I0:a", "C1 B2 I0:a B3 " WIDE " I0:b",
                                       "C1 B2 I0:a B3 " WIDE " I0:b B4"};
    uint64_t ends[G_N_ELEMENTS(scripts)];

    disk_open(ONE_SEGMENT);
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        disk_append(scripts[i]);
        trail_writer_publish(disk.writer);
        ends[i] = trail_end(disk_trail()).offset;
    }
    g_autoptr(GString) file = disk_load(1);
    cr_assert_eq(file->len, ends[3]);
    for (size_t length = 0, whole = 0; length <= file->len; length++) {
        whole += length == ends[whole];
        disk_close();
        disk_store(1, file->str, length);
        disk_open(ONE_SEGMENT);
        cr_assert_eq(trail_writer_position(disk.writer).sequence, whole, "at byte %zu", length);
        assert_text(everything(), kept[whole]);

        disk_append("B9 .");
        trail_writer_publish(disk.writer);
        g_autoptr(GString) continued = g_string_new(kept[whole]);
        assert_text(everything(), g_string_append(next_word(continued), "B9")->str);
        g_autoptr(GString) after = disk_load(1);
        cr_assert_eq(after->len, trail_end(disk_trail()).offset, "a torn tail is left at byte %zu", length);
    }
}

Test(writer, falls_back_to_the_segment_before_one_that_is_torn_at_any_byte)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1");
    disk_commit("B2 .");
    disk_append("B3 .");
    g_autoptr(GString) file = disk_load(3);
    for (size_t length = 0; length < file->len; length++) {
        disk_close();
        disk_store(3, file->str, length);
        disk_open(BLOCK_PER_SEGMENT);
        assert_text(everything(), "C1 B2");
        assert_last_cut("C1");
    }
}

Test(writer, cuts_away_an_unfinished_transaction_across_segments)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 . B3 " WIDE " " WIDE " " WIDE);
    assert_text(disk_segments(), "1 2 3 4 5");
    disk_open(BLOCK_PER_SEGMENT);
    cr_assert_eq(trail_writer_position(disk.writer).sequence, 2);
    disk_commit("B3 I0:again .");
    disk_open(BLOCK_PER_SEGMENT);
    assert_text(everything(), "C1 B2 B3 I0:again");
}

Test(writer, cuts_back_to_a_given_sequence_and_its_cut)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 .");
    disk_append("B3 " WIDE " . C4 B5 .");
    disk_close();
    disk.writer = trail_writer_open_at(disk.directory, &disk.config, 2, NULL);
    assert_text(everything(), "C1 B2");
    assert_last_cut("C1 B2 .");
    disk_open(BLOCK_PER_SEGMENT);
    assert_text(everything(), "C1 B2");
}

Test(writer, reports_damage_to_what_was_synced_and_changes_nothing)
{
    disk_open(ONE_SEGMENT);
    disk_commit("C1 B2 I0:a . | B3 .");
    disk_close();
    g_autoptr(GString) file = disk_load(1);
    for (size_t i = 0; i < file->len; i++) {
        GError *error = NULL;
        file->str[i] ^= 0x10;
        disk_store(1, file->str, file->len);
        cr_assert_null(trail_writer_open_at(disk.directory, &disk.config, 3, &error), "at byte %zu", i);
        assert_error(&error, ERROR_CORRUPT, disk.directory);
        cr_assert_null(trail_writer_open(disk.directory, &disk.config, &error), "at byte %zu", i);
        assert_error(&error, ERROR_CORRUPT, disk.directory);
        g_autoptr(GString) after = disk_load(1);
        cr_assert(g_string_equal(after, file));
        file->str[i] ^= 0x10;
    }
}

Test(writer, reports_a_synced_trail_that_is_cut_at_any_byte)
{
    disk_open(ONE_SEGMENT);
    disk_commit("C1 B2 I0:a . | B3 .");
    disk_close();
    g_autoptr(GString) file = disk_load(1);
    for (size_t length = 0; length < file->len; length++) {
        GError *error = NULL;
        disk_store(1, file->str, length);
        cr_assert_null(trail_writer_open(disk.directory, &disk.config, &error), "at byte %zu", length);
        assert_error(&error, ERROR_CORRUPT, "was synced up to 3");
    }
}

Test(writer, drops_all_before_a_damaged_opening)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 . | B3 . | B4 .");
    disk_close();
    disk_store(2, "junk", 4);
    disk_open(BLOCK_PER_SEGMENT);
    assert_text(disk_segments(), "3 4");
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &(Position){0});
    assert_text(drain(reader, heads_in), "0>1c 2>3 3>4");
}

Test(writer, refuses_another_format_and_leaves_it_alone)
{
    GError *error = NULL;

    disk_open(ONE_SEGMENT);
    disk_commit("C1");
    disk_close();
    g_autoptr(GString) file = disk_load(1);
    file->str[9] = 99;
    file->str[11] = ~99;
    disk_store(1, file->str, file->len);
    cr_assert_null(trail_writer_open(disk.directory, &disk.config, &error));
    assert_error(&error, ERROR_PROBLEM, "format 99");
    g_autoptr(GString) after = disk_load(1);
    cr_assert(g_string_equal(after, file));
}

Test(writer, reverts_to_the_last_sync)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 .");
    disk_append("B3 . C4 B5 " WIDE);
    cr_assert(trail_writer_revert(disk.writer, NULL));
    assert_text(disk_segments(), "1 2");
    assert_last_cut("C1 B2 .");
    disk_commit("B3 I0:again .");
    assert_text(everything(), "C1 B2 B3 I0:again");
}

Test(writer, keeps_what_is_synced_if_it_is_interrupted_while_it_removes_segments)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 .");
    disk_append("B3 " WIDE " " WIDE " " WIDE " " WIDE);
    g_autofree char *path = segment_path(disk.directory, 4);
    g_autoptr(GString) segment = disk_load(4);

    cr_assert(remove(path) == 0 && g_mkdir_with_parents(path, 0700) == 0);
    cr_assert_not(trail_writer_revert(disk.writer, NULL));
    cr_assert(remove(path) == 0);
    disk_store(4, segment->str, segment->len);
    disk_open(BLOCK_PER_SEGMENT);
    assert_text(everything(), "C1 B2");
}

Test(writer, shows_readers_only_whole_transactions_that_are_published)
{
    disk_open(ONE_SEGMENT);
    g_autoptr(TrailReader) reader = trail_reader_new(disk_trail(), &(Position){0});

    disk_append("C1 B2 .");
    cr_assert(trail_writer_sync(disk.writer, NULL));
    assert_text(drain(reader, records_in), "");
    trail_writer_publish(disk.writer);
    disk_append("B3 . B4 " WIDE);
    assert_text(drain(reader, records_in), "C1 B2");
    trail_writer_publish(disk.writer);
    assert_text(drain(reader, records_in), "B3");
}

Test(writer, purges_only_what_is_both_acknowledged_and_old)
{
    disk.config.retain_ms = 3600 * 1000;
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 . | B3 . | B4 . | B5 .");
    disk_purge(1);
    assert_text(disk_segments(), "1 2 3 4 5");
    for (uint64_t segment = 1; segment <= 3; segment++) {
        g_autofree char *path = segment_path(disk.directory, segment);
        cr_assert_eq(utime(path, &(struct utimbuf){0, 0}), 0);
    }
    disk_purge(1);
    assert_text(disk_segments(), "2 3 4 5");
    disk_purge(5);
    assert_text(disk_segments(), "4 5");
}

Test(writer, never_purges_the_end_of_what_is_synced)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 .");
    disk_append("B3 . | B4 .");
    trail_writer_publish(disk.writer);
    disk_purge(4);
    assert_text(disk_segments(), "2 3 4");
}

Test(writer, lets_the_cap_override_retention_but_not_the_consumer)
{
    disk.config.retain_ms = 3600 * 1000;
    disk.config.max_bytes = 1;
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 . | B3 . | B4 .");
    disk_purge(2);
    assert_text(disk_segments(), "3 4");
}

Test(writer, lets_a_full_disk_override_retention)
{
    disk.config.retain_ms = 3600 * 1000;
    disk.config.min_free_bytes = (uint64_t)1 << 50;
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 . | B3 . | B4 .");
    disk_purge(2);
    assert_text(disk_segments(), "3 4");
}

Test(writer, keeps_nothing_for_a_dropped_consumer_until_it_is_back)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 . | B3 .");
    cr_assert(trail_writer_drop_consumer(disk.writer, NULL));
    disk_commit("B4 .");
    cr_assert(trail_writer_purge(disk.writer, NULL));
    assert_text(disk_segments(), "4");
    disk_purge(1);
    disk_commit("B5 . | B6 .");
    cr_assert(trail_writer_purge(disk.writer, NULL));
    assert_text(disk_segments(), "4 5 6");
}

Test(writer, measures_the_backlog_and_its_largest_transaction)
{
    uint64_t sizes[8] = {0};

    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 . | B3 " WIDE " " WIDE " " WIDE " . B4 .");
    assert_text(disk_segments(), "1 2 3 4 5 6 7");
    for (uint64_t segment = 1; segment <= 7; segment++) {
        g_autoptr(GString) file = disk_load(segment);
        sizes[segment] = sizes[segment - 1] + file->len;
    }
    trail_acknowledge(disk_trail(), &(Position){.sequence = 1});
    const TrailUsage usage = trail_usage(disk_trail());
    cr_assert_eq(usage.bytes, sizes[7]);
    cr_assert_eq(usage.backlog_bytes, sizes[7] - sizes[1]);
    cr_assert_eq(usage.transaction_bytes, sizes[5] - sizes[2]);
}

Test(writer, takes_nothing_more_after_a_failure_even_if_its_cause_is_gone)
{
    g_autoptr(Tape) tape = tape_new(2);
    g_autofree char *aside = g_strconcat(disk.directory, ".aside", NULL);
    GError *error = NULL;

    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 I0:a .");
    pack(&tape->builder, NULL, "B3 I0:b . |");
    Cursor bytes = cursor_over(tape->blocks->str, tape->blocks->len);
    const Block block = next_block(&bytes);
    cr_assert_eq(rename(disk.directory, aside), 0);
    const bool appended = trail_writer_append(disk.writer, &block, NULL);
    cr_assert_eq(rename(aside, disk.directory), 0);
    cr_assert_not(appended);
    cr_assert_not(trail_writer_append(disk.writer, &block, &error));
    assert_error(&error, ERROR_PROBLEM, "has failed before");
    cr_assert_not(trail_writer_sync(disk.writer, NULL));
    disk_open(BLOCK_PER_SEGMENT);
    assert_text(records_after(disk_trail(), 0), "C1 B2 I0:a");
}
