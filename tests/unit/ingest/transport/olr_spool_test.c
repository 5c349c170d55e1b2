#include "ingest/transport/olr_spool.h"

#include "base/files.h"

#include <criterion/criterion.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    SCN = 70,
    SEED = 5
};

static char *directory;
static char *spool_directory;
static OlrSpool *spool;

static void reopen_at(uint64_t index, uint64_t seed)
{
    g_clear_pointer(&spool, olr_spool_close);
    spool = olr_spool_open(directory, seed, (OlrPoint){.mark = {SCN, index}}, NULL);
    cr_assert_not_null(spool);
}

static void set_up(void)
{
    directory = g_dir_make_tmp("trailhub-spool-XXXXXX", NULL);
    spool_directory = g_build_filename(directory, "spool", NULL);
    reopen_at(0, SEED);
}

static void tear_down(void)
{
    olr_spool_close(spool);
    cr_assert(directory_remove(directory, NULL));
    g_free(spool_directory);
    g_free(directory);
}

TestSuite(olr_spool, .init = set_up, .fini = tear_down);

/* Each text repeats the low byte of its index. */
static void append(uint64_t first, uint64_t last, size_t length)
{
    for (uint64_t index = first; index <= last; index++) {
        g_autofree char *text = g_strnfill(length, (char)index);
        const OlrPoint point = {{SCN, index}, XXH3_64bits(text, length), OLR_NEXT_COMMIT};
        cr_assert(olr_spool_append(spool, &(OlrSpoolEntry){point, cursor_over(text, length)}, NULL));
    }
    cr_assert(olr_spool_sync(spool, NULL));
}

/* Returns the index of the last entry. */
static uint64_t replay_after(uint64_t index)
{
    const OlrSpoolEntry *entry = NULL;

    for (;;) {
        cr_assert(olr_spool_replay(spool, &entry, NULL));
        if (entry == NULL) {
            cr_assert_eq(olr_spool_last(spool).mark.index, index);
            return index;
        }
        cr_assert_eq(entry->point.mark.index, ++index);
        cr_assert_eq(entry->point.next, OLR_NEXT_COMMIT);
        cr_assert_eq(entry->text.end[-1], (uint8_t)index);
    }
}

static guint count_files(void)
{
    g_autoptr(GPtrArray) names = directory_list(spool_directory, NULL);
    return names->len;
}

static char *first_file(void)
{
    g_autoptr(GPtrArray) names = directory_list(spool_directory, NULL);
    return g_build_filename(spool_directory, names->pdata[0], NULL);
}

Test(olr_spool, it_replays_what_follows_the_position_through_several_runs)
{
    append(1, 5, 10);
    reopen_at(2, SEED);
    append(6, 7, 10);
    reopen_at(3, SEED);
    cr_assert_eq(olr_spool_first(spool).index, 4);
    cr_assert_eq(replay_after(3), 7);
}

Test(olr_spool, it_ends_before_any_byte_that_is_damaged_or_cut_off)
{
    g_autofree char *bytes = NULL;
    size_t length = 0;

    append(1, 3, 4);
    g_autofree char *path = first_file();
    cr_assert(g_file_get_contents(path, &bytes, &length, NULL));
    for (size_t at = 0; at < 2 * length; at += 3) {
        const size_t place = at % length;
        bytes[place] ^= 1;
        cr_assert(g_file_set_contents_full(path, bytes, (gssize)length, 0, 0600, NULL));
        cr_assert_eq(truncate(path, (off_t)(at < length ? length : place)), 0);
        bytes[place] ^= 1;
        reopen_at(0, SEED);
        cr_assert_eq(replay_after(0), place / (length / 3));
    }
}

Test(olr_spool, entries_after_a_torn_one_follow_the_last_good_one)
{
    append(1, 3, 100);
    g_autofree char *path = first_file();
    cr_assert_eq(truncate(path, 350), 0);
    reopen_at(0, SEED);
    append(3, 4, 100);
    reopen_at(0, SEED);
    cr_assert_eq(replay_after(0), 4);
}

Test(olr_spool, entries_after_a_lost_file_are_not_replayed)
{
    append(1, 3, 10);
    reopen_at(0, SEED);
    append(4, 6, 10);
    g_autofree char *path = first_file();
    cr_assert_eq(unlink(path), 0);
    reopen_at(0, SEED);
    cr_assert_eq(replay_after(0), 0);
    cr_assert_eq(count_files(), 0);
}

Test(olr_spool, entries_from_before_the_copy_was_filled_again_are_removed)
{
    append(1, 3, 10);
    reopen_at(0, SEED + 1);
    cr_assert_eq(replay_after(0), 0);
    cr_assert_eq(count_files(), 0);
}

Test(olr_spool, files_go_as_the_copy_commits_their_entries)
{
    append(1, 36, 1 << 20);
    cr_assert_eq(count_files(), 2);
    cr_assert(olr_spool_release(spool, (OlrMark){SCN, 34}, NULL));
    cr_assert_eq(count_files(), 1);
    reopen_at(34, SEED);
    cr_assert_eq(replay_after(34), 36);
    cr_assert(olr_spool_release(spool, (OlrMark){SCN, 36}, NULL));
    cr_assert_eq(count_files(), 0);
}

Test(olr_spool, after_a_failed_write_it_never_reports_a_sync)
{
    g_autoptr(GError) error = NULL;

    cr_assert(olr_spool_append(spool, &(OlrSpoolEntry){{.mark = {SCN, 1}}, cursor_over("a", 1)}, NULL));
    cr_assert(directory_remove(spool_directory, NULL));
    cr_assert_not(olr_spool_sync(spool, NULL));
    cr_assert(directory_make(spool_directory, NULL));
    cr_assert_not(olr_spool_sync(spool, &error));
    cr_assert(strstr(error->message, "cannot open"), "%s", error->message);
}
