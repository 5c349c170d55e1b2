#include "tests/unit/trail/disk.h"
#include "trail/dump_reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

TestSuite(dump_reader, .init = disk_set_up, .fini = disk_tear_down);

static bool note_entry(void *text, const DumpEntry *entry)
{
    const char *kind = entry->kind == ENTRY_GAP ? "gap" : "unfinished";

    if (entry->kind == ENTRY_RECORD) {
        g_string_append_c(next_word(text), (char)entry->record->kind);
    } else {
        g_string_append(next_word(text), kind);
    }
    g_string_append_printf(text, "%" PRIu64, entry->position.sequence);
    return true;
}

static void note_problem(void *text, const GError *problem G_GNUC_UNUSED)
{
    g_string_append(next_word(text), "problem");
}

static const char *entries(DumpBound from, DumpBound to)
{
    g_autoptr(DumpReader) dump_reader = dump_reader_open(disk.directory, NULL);
    GString *text = g_string_new(NULL);

    dump_reader_walk(dump_reader, from, to, &(DumpVisitor){note_entry, NULL, note_problem, text});
    return lasting(text);
}

static const char *all_entries(void)
{
    return entries((DumpBound){0}, (DumpBound){0});
}

/* As if long ago, so that nobody waits for the rest of a write. */
static void store_aged(const char *bytes, size_t length)
{
    g_autofree char *path = segment_path(disk.directory, 1);

    disk_store(1, bytes, length);
    cr_assert_eq(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
}

#define FULL_BLOCK "M1 M1 M1"

Test(dump_reader, a_range_includes_its_ends_and_all_of_a_transaction_that_spans_segments)
{
    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 M1 . | B3 " FULL_BLOCK " M1 M1 . | B4 M1 . | B5 M1 .");
    assert_text(entries((DumpBound){3, BOUND_SEQUENCE}, (DumpBound){400, BOUND_LSN}), "B3 M3 M3 M3 M3 M3 B4 M4");
    assert_text(entries((DumpBound){401, BOUND_LSN}, (DumpBound){0}), "B5 M5");
}

Test(dump_reader, says_when_the_files_end_within_a_transaction)
{
    disk_open(ONE_SEGMENT);
    disk_commit("C1 B2 " FULL_BLOCK);
    assert_text(all_entries(), "C1 B2 M2 M2 M2 unfinished2");
}

Test(dump_reader, shows_a_gap)
{
    g_autoptr(Tape) tape = tape_new(5);

    disk_open(ONE_SEGMENT);
    disk_commit("C1 B2 M1 .");
    pack(&tape->builder, NULL, "B6 M1 . |");
    const Block block =
        next_block(&(Cursor){(uint8_t *)tape->blocks->str, (uint8_t *)tape->blocks->str + tape->blocks->len, false});
    cr_assert(trail_writer_append(disk.writer, &block, NULL) && trail_writer_sync(disk.writer, NULL));
    assert_text(all_entries(), "C1 B2 M2 gap5 B6 M6");
}

Test(dump_reader, a_change_to_a_table_that_no_cut_describes_is_a_problem)
{
    disk_open(ONE_SEGMENT);
    disk_commit("C1 B2 I7:x .");
    assert_text(all_entries(), "C1 B2 problem");
}

Test(dump_reader, any_changed_byte_is_a_problem_and_so_is_a_lost_end)
{
    disk_open(ONE_SEGMENT);
    disk_commit("C1 B2 M1 . | B3 M1 .");
    disk_close();
    g_autoptr(GString) bytes = disk_load(1);
    for (size_t i = 0; i < bytes->len; i++) {
        bytes->str[i] ^= 1;
        store_aged(bytes->str, bytes->len);
        cr_assert(g_str_has_suffix(all_entries(), "problem"), "byte %zu", i);
        bytes->str[i] ^= 1;
    }
    store_aged(bytes->str, bytes->len - 1);
    assert_text(all_entries(), "C1 B2 M2 problem");
}

Test(dump_reader, a_summary_has_the_first_and_the_last_transaction_that_are_left)
{
    DumpSummary summary;

    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 M1 . | B3 M1 . | B4 M1 . B5 M1 .");
    disk_purge(2);
    g_autoptr(DumpReader) dump_reader = dump_reader_open(disk.directory, NULL);
    cr_assert(dump_reader_summarize(dump_reader, &summary, NULL));
    cr_assert(summary.first.sequence == 3 && summary.last.sequence == 5 && summary.last.time_us == 5000);
}

Test(dump_reader, a_summary_reports_damage_and_still_counts_the_files)
{
    DumpSummary summary;
    GError *error = NULL;

    disk_open(ONE_SEGMENT);
    disk_commit("C1 B2 M1 . | B3 M1 .");
    g_autoptr(GString) bytes = disk_load(1);
    bytes->str[bytes->len - 1] ^= 1;
    store_aged(bytes->str, bytes->len);
    g_autoptr(DumpReader) dump_reader = dump_reader_open(disk.directory, NULL);
    cr_assert_not(dump_reader_summarize(dump_reader, &summary, &error));
    assert_error(&error, ERROR_CORRUPT, "checksum");
    cr_assert(summary.segments == 1 && summary.bytes == bytes->len);
    cr_assert(summary.first.sequence == 1 && summary.last.sequence == 2);
}

static const char *entries_without(uint64_t segment)
{
    g_autofree char *path = segment_path(disk.directory, segment);
    GString *text = g_string_new(NULL);

    disk_open(BLOCK_PER_SEGMENT);
    disk_commit("C1 B2 M1 . | B3 M1 . | B4 M1 . | B5 M1 .");
    g_autoptr(DumpReader) dump_reader = dump_reader_open(disk.directory, NULL);
    cr_assert_eq(remove(path), 0);
    dump_reader_walk(dump_reader, (DumpBound){0}, (DumpBound){0}, &(DumpVisitor){note_entry, NULL, note_problem, text});
    return lasting(text);
}

Test(dump_reader, begins_later_if_its_first_segment_is_purged_meanwhile)
{
    const char *text = entries_without(1);

    cr_assert(strstr(text, "problem") == NULL && g_str_has_suffix(text, "B3 M3 B4 M4 B5 M5"), "%s", text);
}

Test(dump_reader, reports_a_later_segment_that_is_purged_meanwhile)
{
    const char *text = entries_without(3);

    cr_assert(strstr(text, "M2 problem") != NULL && g_str_has_suffix(text, "B5 M5"), "%s", text);
}
