#include "base/files.h"
#include "ingest/format/feed_parser.h"
#include "tests/unit/ingest/transport/transport_fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void use_directory(const char *name)
{
    g_free(fixture.feed.directory);
    fixture.feed.directory = g_build_filename(fixture.root, name, NULL);
    cr_assert(directory_make(fixture.feed.directory, NULL));
    cr_assert_eq(chdir(fixture.feed.directory), 0);
}

static void set_up(void)
{
    fixture_set_up();
    use_directory("feed");
}

TestSuite(directory_transport, .init = set_up, .fini = fixture_tear_down);

static void write_file(const char *name, const char *mode, const char *bytes, size_t length)
{
    FILE *file = fopen(name, mode);

    cr_assert_eq(fwrite(bytes, 1, length, file), length);
    cr_assert_eq(fclose(file), 0);
}

static void append(const char *name, const char *text)
{
    write_file(name, "a", text, strlen(text));
}

/* As many editors do: the name gets a new file. */
static void replace(const char *name, const char *text)
{
    write_file(".draft", "w", text, strlen(text));
    cr_assert_eq(rename(".draft", name), 0);
}

/* Leaves the position at the end of c. */
static void read_three_files(void)
{
    append("a", "{\"a\":1}\n");
    append("b", "{\"b\":1}\n");
    append("c", "{\"c\":1}\n");
    fixture_open();
    assert_reads("a:1={\"a\":1} b:1={\"b\":1} c:1={\"c\":1} ");
    fixture_commit();
}

static void lose_data_directory(void)
{
    fixture_close();
    cr_assert(directory_remove(fixture.data_directory, NULL) && directory_make(fixture.data_directory, NULL));
}

Test(directory_transport, reads_files_in_name_order_and_goes_on_from_a_position)
{
    append("b", "{3}\n");
    append("a", "{1}\n{2} {2}\n");
    fixture_open();
    assert_takes(1, "a:1={1} ");
    fixture_commit();
    fixture_open();
    assert_reads("a:2={2} {2} b:1={3} ");
    append("b", "{4}\n");
    assert_takes(1, "b:2={4} ");
    replace("c", "{5}\n");
    assert_takes(1, "c:1={5} ");
}

Test(directory_transport, byte_order_marks_crlf_and_blank_lines_change_nothing)
{
    append("a", "\xEF\xBB\xBF{1}\r\n\r\n  \r\n{2}\r\n\xEF\xBB\xBF{3}\r\n\r\n");
    append("b", "\xEF\xBB\xBF\n");
    append("c", "\nnull\n");
    fixture_open();
    assert_reads("a:1={1} a:4={2} a:5={3} c:2=null ");
}

Test(directory_transport, a_value_over_several_lines_is_one_record)
{
    append("a", "{\n \"a\": [\n{\"b\": \"}\\\"\"}\n]\n}{\n}\n{\"c\":{}\n,\"d\":1}\n{\n");
    fixture_open();
    assert_takes(3, "a:1={\n \"a\": [\n{\"b\": \"}\\\"\"}\n]\n} a:5={\n} a:7={\"c\":{}\n,\"d\":1} ");
    append("a", "}");
    assert_reads("a:9={\n} ");
}

Test(directory_transport, a_pretty_printed_value_may_stay_unfinished_at_the_end)
{
    append("a", "{}\n{\r\n \"a\": 1,\n");
    fixture_open();
    assert_reads("a:1={} ");
    append("a", " \"b\": 2\n}\n");
    assert_reads("a:2={\r\n \"a\": 1,\n \"b\": 2\n} ");
}

Test(directory_transport, a_malformed_line_does_not_swallow_the_file)
{
    append("a", "{\"a\n{\"a\":1\n{}\nwords\n{\"a\":\n{}\n{}\n{1}\n");
    fixture_open();
    assert_reads("a:1={\"a a:2={\"a\":1\n{} a:4=words a:5={\"a\":\n{}\n{} a:8={1} ");
}

Test(directory_transport, a_last_line_that_was_cut_short_is_given_before_the_end_is_reached)
{
    append("a", "{\"a\":\n");
    fixture_open();
    assert_reads("a:1={\"a\": ");
}

Test(directory_transport, a_line_without_a_newline_waits_until_it_is_whole_or_a_later_file_exists)
{
    append("a", "{\"a\":\"}");
    fixture_open();
    assert_reads("");
    append("a", "\"}");
    assert_reads("a:1={\"a\":\"}\"} ");
    append("a", "\n{\"b\"");
    append("b", "");
    assert_reads("");
    append("b", "{}");
    assert_reads("a:2={\"b\" b:1={} ");
}

Test(directory_transport, the_end_of_a_file_is_read_even_if_the_next_file_came_at_the_same_time)
{
    read_three_files();
    append("c", "{2}\n");
    append("d", "{3}\n");
    assert_takes(2, "c:2={2} d:1={3} ");
}

Test(directory_transport, skips_hidden_and_temporary_files_and_folders)
{
    append(".a", "x");
    append("a.tmp", "x");
    append("a.part", "x");
    append("a~", "x");
    cr_assert(directory_make("archive", NULL));
    append("archive/a", "x");
    read_three_files();
}

Test(directory_transport, refuses_utf16_and_gzip_by_name)
{
    write_file("a", "w", "\xFF\xFE{\0}\0", 6);
    fixture_assert_stops(ERROR_PROBLEM, "feed/a is in UTF-16");
    write_file("a", "w", "\0{\0}", 4);
    fixture_assert_stops(ERROR_PROBLEM, "feed/a is in UTF-16");
    replace("a", "\x1F\x8B\x08");
    fixture_assert_stops(ERROR_PROBLEM, "feed/a is compressed with gzip");
}

Test(directory_transport, a_file_that_appears_before_the_position_stops_it_until_it_is_renamed)
{
    read_three_files();
    append("ab", "{4}\n");
    fixture_assert_stops(ERROR_PROBLEM, "sort before it were not read: ab");
    cr_assert_eq(unlink("a"), 0);
    fixture_assert_stops(ERROR_PROBLEM, "rename it so that it sorts last");
    cr_assert_eq(rename("ab", "d"), 0);
    fixture_open();
    assert_reads("d:1={4} ");
}

Test(directory_transport, numbers_of_unequal_length_stop_it_before_a_file_is_read_out_of_order)
{
    append("t0100.json", "{0}\n");
    append("t1.json", "{1}\n");
    append("t10.json", "{3}\n");
    append("t9.json", "{2}\n");
    fixture_assert_stops(ERROR_PROBLEM, "feed/t10.json would be read before t9.json");
    cr_assert_eq(rename("t10.json", "z0010.json"), 0);
    fixture_open();
    assert_reads("t0100.json:1={0} t1.json:1={1} t9.json:1={2} z0010.json:1={3} ");
}

Test(directory_transport, a_finished_file_that_grows_or_is_replaced_stops_it)
{
    read_three_files();
    append("a", "{4}\n");
    fixture_assert_stops(ERROR_PROBLEM, "feed/a has grown or changed");
    fixture_assert_stops(ERROR_PROBLEM, "trailhub skip erp");
    fixture_skip_gap();
    assert_reads("");
    replace("b", "{\"b\":2}\n");
    cr_assert_eq(utimensat(AT_FDCWD, "b", (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    fixture_assert_stops(ERROR_PROBLEM, "feed/b has grown or changed");
}

Test(directory_transport, files_that_were_read_may_be_touched_compressed_deleted_and_brought_back)
{
    read_three_files();
    replace("a", "{\"a\":1}\n");
    append("b.gz", "\x1F\x8B");
    cr_assert_eq(unlink("b"), 0);
    cr_assert_eq(unlink("c"), 0);
    assert_reads("");
    fixture_open();
    append("d", "{4}\n");
    assert_reads("d:1={4} ");
    fixture_commit();
    append("c", "{\"c\":1}\n");
    fixture_open();
    assert_reads("");
}

Test(directory_transport, the_position_alone_recognises_the_files_on_a_new_host_and_stays_small)
{
    for (int i = 0; i < 300; i++) {
        g_autofree char *name = g_strdup_printf("%04d", i);
        append(name, "{}\n");
    }
    fixture_open();
    fixture_take(300);
    fixture_commit();
    cr_assert_lt(g_bytes_get_size(fixture.start), 400);
    lose_data_directory();
    fixture_open();
    assert_reads("");
    lose_data_directory();
    append("0100a", "{}\n");
    fixture_assert_stops(ERROR_PROBLEM, "were not read");
}

Test(directory_transport, on_a_new_host_some_of_the_last_files_may_be_missing)
{
    read_three_files();
    lose_data_directory();
    cr_assert_eq(unlink("a"), 0);
    fixture_open();
    assert_reads("");
}

Test(directory_transport, a_current_file_that_is_truncated_or_replaced_stops_it_until_skipped)
{
    read_three_files();
    cr_assert_eq(truncate("c", 0), 0);
    fixture_assert_stops(ERROR_PROBLEM, "feed/c was truncated, replaced or edited before line 2");
    replace("c", "{\"d\":1}\n{\"d\":2}\n");
    fixture_assert_stops(ERROR_PROBLEM, "from its beginning, as it is now: trailhub skip erp");
    fixture_skip_gap();
    assert_reads("c:1={\"d\":1} c:2={\"d\":2} ");
}

Test(directory_transport, a_file_that_is_deleted_before_it_was_finished_stops_it_until_it_is_back)
{
    append("a", "{1}\n{2}\n");
    append("b", "{3}\n");
    fixture_open();
    assert_takes(1, "a:1={1} ");
    fixture_commit();
    fixture_close();
    cr_assert_eq(rename("a", "../a"), 0);
    fixture_assert_stops(ERROR_PROBLEM, "feed/a was deleted or renamed, but its records from line 2");
    fixture_skip_gap();
    assert_reads("b:1={3} ");
    cr_assert_eq(rename("../a", "a"), 0);
    fixture_open();
    assert_reads("a:2={2} b:1={3} ");
}

Test(directory_transport, records_that_are_added_just_before_a_file_is_deleted_stop_it)
{
    read_three_files();
    append("c", "{2}\n");
    cr_assert_eq(unlink("c"), 0);
    fixture_assert_stops(ERROR_PROBLEM, "feed/c was deleted or renamed, but its records from line 2");
    fixture_assert_stops(ERROR_PROBLEM, "feed/c was deleted or renamed");
    fixture_skip_gap();
}

Test(directory_transport, a_file_that_is_deleted_after_it_was_read_but_before_the_commit_stops_it)
{
    read_three_files();
    append("d", "{4}\n");
    append("e", "{5}\n");
    assert_reads("d:1={4} e:1={5} ");
    fixture_close();
    cr_assert_eq(unlink("d"), 0);
    fixture_assert_stops(ERROR_PROBLEM, "feed/d was deleted or renamed, but its records are still needed");
    fixture_skip_gap();
    assert_reads("e:1={5} ");
}

Test(directory_transport, a_malformed_line_can_be_fixed_in_place)
{
    append("a", "{1}\nwrong\n{3}\n");
    fixture_open();
    assert_takes(2, "a:1={1} a:2=wrong ");
    fixture.transport->unread(fixture.transport);
    fixture_commit_read_to();
    replace("a", "{1}\n{2222222}\n{3}\n");
    fixture_open();
    assert_reads("*a:1={1} a:2={2222222} a:3={3} ");
}

Test(directory_transport, a_file_that_is_no_feed_can_be_removed)
{
    read_three_files();
    append("readme", "words\n");
    assert_takes(1, "readme:1=words ");
    fixture.transport->unread(fixture.transport);
    fixture_commit();
    cr_assert_eq(unlink("readme"), 0);
    append("d", "{4}\n");
    fixture_open();
    assert_reads("d:1={4} ");
}

Test(directory_transport, marks_exactly_the_records_that_were_read_before)
{
    read_three_files();
    append("d", "{4}\n");
    append("f", "{5}");
    assert_reads("d:1={4} f:1={5} ");
    fixture_commit_read_to();
    append("f", "{6}\n{7}\n");
    fixture_open();
    fixture_commit_read_to();
    assert_takes(1, "*d:1={4} ");
    fixture_commit_read_to();
    fixture_open();
    assert_reads("*d:1={4} *f:1={5} f:1={6} f:2={7} ");

    fixture_close();
    append("e", "{0}\n");
    fixture_assert_stops(ERROR_PROBLEM, "were not read: e");
    cr_assert_eq(unlink("e"), 0);
    cr_assert_eq(unlink("d"), 0);
    fixture_assert_stops(ERROR_PROBLEM, "feed/d was deleted or renamed, but its records are still needed");
}

Test(directory_transport, another_directory_is_read_from_its_beginning)
{
    read_three_files();
    fixture_commit_read_to();
    fixture_close();
    use_directory("other");
    append("a", "{1}\n");
    fixture_open();
    assert_reads("a:1={1} ");
}

Test(directory_transport, a_record_larger_than_the_buffer_is_given_whole)
{
    g_autofree char *filler = g_strnfill(6 << 20, 'x');
    g_autofree char *expected = g_strconcat("a:2={\"", filler, "\"} a:3={3} ", NULL);

    append("a", "{1}\n{\"");
    append("a", filler);
    fixture_open();
    assert_reads("a:1={1} ");
    append("a", "\"}\n{3}\n");
    cr_assert(g_str_equal(fixture_read(), expected));
}

Test(directory_transport, refuses_a_record_over_the_limit)
{
    append("a", "{1}\n{\"");
    cr_assert_eq(truncate("a", FEED_MAX_RECORD_BYTES + 100), 0);
    fixture_assert_stops(ERROR_PROBLEM, "feed/a line 2: the record is larger than the limit of 256 MiB");
}

Test(directory_transport, a_missing_directory_fails_the_check)
{
    g_autoptr(GError) error = NULL;

    cr_assert(transport_check(&fixture.feed, fixture.latch, NULL, NULL));
    cr_assert(directory_remove(fixture.feed.directory, NULL));
    cr_assert_not(transport_check(&fixture.feed, fixture.latch, NULL, &error));
    cr_assert(strstr(error->message, "feed: No such file") != NULL, "%s", error->message);
}

static void take_some(GString *given, int tries)
{
    for (int i = 0; i < tries; i++) {
        const FeedRecord *record = NULL;
        cr_assert(fixture.transport->next(fixture.transport, 0, &record, NULL));
        if (record != NULL) {
            g_autofree char *value = g_strndup((const char *)record->value.at, cursor_left(&record->value));
            g_string_append(given, g_strchomp(value));
        }
    }
}

Test(directory_transport, every_record_comes_once_however_the_writes_and_restarts_fall)
{
    static const char *const shapes[] = {"{\"n\":%d}\n", "\r\n{\"n\":%d,\"s\":\"}\\\"{\"}\r\n",
                                         "{\n \"n\": [\n{\"m\":%d}\n]\n}\n"};
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(GString) written = g_string_new(NULL);
    g_autoptr(GString) given = g_string_new(NULL);

    fixture_open();
    for (int file = 0; file < 20; file++) {
        g_autofree char *name = g_strdup_printf("%02d", file);
        g_autoptr(GString) text = g_string_new(NULL);
        for (int number = file * 10; number < file * 10 + 10; number++) {
            const gsize start = text->len;
            g_string_append_printf(text, shapes[g_rand_int_range(chance, 0, G_N_ELEMENTS(shapes))], number);
            g_autofree char *record = g_strdup(text->str + start);
            g_string_append(written, g_strstrip(record));
        }
        for (gsize at = 0, length = 0; at < text->len; at += length) {
            length = (gsize)g_rand_int_range(chance, 1, 30);
            length = MIN(length, text->len - at);
            write_file(name, "a", text->str + at, length);
            take_some(given, g_rand_int_range(chance, 0, 3));
            if (g_rand_int_range(chance, 0, 10) == 0) {
                fixture_commit();
                fixture_open();
            }
        }
    }
    take_some(given, 200);
    cr_assert_str_eq(given->str, written->str);
}
