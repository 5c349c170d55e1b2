#include "base/files.h"
#include "tests/unit/ingest/read/fake_feed.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <sqlite3.h>

static void set_up(void)
{
    fake_set_up(PB__FEED_FORMAT__OPENLOGREPLICATOR);
}

TestSuite(feed_reader, .init = set_up, .fini = fake_tear_down);

static bool has_spilled(void)
{
    return file_exists(fake.directory, "pending.sqlite");
}

/* Makes one record of those from `first` on. */
static void join_records(GPtrArray *stream, guint first)
{
    g_ptr_array_add(stream, NULL);
    char *run = g_strjoinv("", (char **)&stream->pdata[first]);
    g_ptr_array_set_size(stream, (gint)first);
    g_ptr_array_add(stream, run);
}

Test(feed_reader, transactions_before_a_malformed_value_are_given_before_its_error)
{
    fake_spell("1*1 2*1");
    fake_add(0, g_strdup("{]"));
    join_records(fake.streams[0], 3);
    fake_assert_stops("a line 4: ");
    cr_assert_str_eq(fake.given->str, "1.1;2.1;");
    cr_assert_eq(fake.released[0], 3);
    cr_assert_eq(feed_reader_failed_hash(fake.reader), 0);
    fake_crash();
    g_ptr_array_set_size(fake.streams[0], 3);
    fake_spell("2*1 3*1");
    cr_assert_str_eq(fake_drain(), "1.1;2.1;3.1;");
}

Test(feed_reader, a_malformed_record_in_kafka_can_be_skipped_and_then_its_transaction)
{
    fake_use_kafka();
    fake_spell("1[");
    fake_add(0, g_strdup("oops"));
    fake_spell("1]1 2*1");
    fake_assert_stops("without this record");
    fake_skip();
    fake_assert_stops("without this transaction");
    fake_skip();
    cr_assert_str_eq(fake_drain(), "2.1;");
}

Test(feed_reader, the_position_of_another_format_is_refused)
{
    fake_drain();
    fake_crash();
    fake.config.format = PB__FEED_FORMAT__DEBEZIUM;
    fake_assert_stops("set feed.format back to openlogreplicator");
}

Test(feed_reader, the_position_stays_the_same_while_nothing_is_finished)
{
    fake_spell("1*1 2[");
    fake_drain();
    g_autoptr(GBytes) first = g_bytes_ref(fake.position);
    cr_assert_eq(fake.released[0], 3);
    fake_spell("2.1");
    fake_drain();
    cr_assert(g_bytes_equal(first, fake.position));
    fake_crash();
    fake_drain();
    cr_assert(g_bytes_equal(first, fake.position));
}

Test(feed_reader, changes_that_are_not_taken_are_dropped)
{
    const FeedTransaction *transaction = NULL;

    fake_spell("1*1 2*2 3*1");
    cr_assert(fake_take());
    cr_assert(feed_reader_next(fake.reader, 60000, &transaction, NULL));
    cr_assert_eq(transaction->scn, FIRST_SCN + 2);
    cr_assert_str_eq(fake_drain(), "1.1;3.1;");
}

static void add_open_transaction(unsigned number, unsigned changes)
{
    for (unsigned i = 0; i <= changes; i++) {
        g_autofree char *word = g_strdup_printf(i == 0 ? "%u[" : "%u.%u", number, i);
        fake_spell(word);
    }
}

Test(feed_reader, a_large_transaction_is_on_disk_until_it_has_been_given)
{
    fake.limits.memory_bytes = 1000;
    add_open_transaction(1, 3000);
    fake_drain();
    cr_assert(has_spilled());
    fake_spell("1]3000");
    cr_assert(g_str_has_suffix(fake_drain(), " 1.2999 1.3000;"));
    cr_assert_not(has_spilled());
}

static ssize_t write_to_full_disk(void)
{
    errno = ENOSPC;
    return -1;
}

static void set_sqlite_write(sqlite3_syscall_ptr function)
{
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);

    files->xSetSystemCall(files, "write", function);
    files->xSetSystemCall(files, "pwrite", function);
    files->xSetSystemCall(files, "pwrite64", function);
}

Test(feed_reader, a_full_disk_pauses_it_and_loses_nothing)
{
    g_autofree char *large = g_strnfill(10 << 20, 'x');

    fake.config.format = PB__FEED_FORMAT__DEBEZIUM;
    fake_spell("1*1 2[ 2]2");
    fake_add(0, debezium_change(2, FIRST_SCN + 2, 1, large));
    fake_spell("2.2 3*1");
    set_sqlite_write((sqlite3_syscall_ptr)write_to_full_disk);
    fake_assert_stops("could not keep pending changes in ");
    cr_assert(error_is(fake.error, ERROR_FULL));
    cr_assert_str_eq(fake.given->str, "1.1;");
    fake_crash();
    cr_assert_not(has_spilled());
    set_sqlite_write(NULL);
    g_autofree char *expected = g_strconcat("1.1;", large, " 2.2;3.1;", NULL);
    cr_assert(strcmp(fake_drain(), expected) == 0);
}

enum {
    SEEDS = 100
};

typedef struct {
    unsigned stream;
    char *record;
} SentRecord;

static int chance(int count)
{
    return g_random_int_range(0, count);
}

/* Returns the records of transactions in the order in which they are produced, and appends to `expected`. */
static GArray *make_records(unsigned count, bool has_scns, GString *expected)
{
    const bool is_debezium = fake.config.format == PB__FEED_FORMAT__DEBEZIUM;
    const unsigned marks = (unsigned)chance(FAKE_STREAMS);
    GArray *records = g_array_new(FALSE, FALSE, sizeof(SentRecord));

    for (unsigned number = 1; number <= count; number++) {
        const unsigned changes = 1 + (unsigned)chance(chance(4) == 0 ? 12 : 2);
        g_autofree char *word = g_strdup_printf("%u*%u", number, changes);
        gsize length = 0;
        fake_spell(word);
        g_autofree char **spelled = (char **)g_ptr_array_steal(fake.streams[0], &length);
        for (unsigned i = 0; i < length; i++) {
            SentRecord sent = {marks, spelled[i]};
            if (is_debezium && i > 0 && i <= changes) {
                g_autofree char *value = g_strdup_printf("%u.%u", number, i);
                g_free(sent.record);
                sent = (SentRecord){(unsigned)chance(FAKE_STREAMS),
                                    debezium_change(number, has_scns ? FIRST_SCN + number : 0, i, value)};
            }
            g_array_append_val(records, sent);
        }
        for (unsigned i = 1; i <= changes && FIRST_SCN + number > fake.config.after_scn; i++) {
            g_string_append_printf(expected, "%u.%u%c", number, i, i < changes ? ' ' : ';');
        }
    }
    return records;
}

/* The producer sometimes goes back by up to `most_repeated` records, and puts several records in one. */
static void send_records(GArray *records, int most_repeated)
{
    guint furthest = 0;

    for (guint i = 0; i < records->len; i++) {
        const SentRecord *sent = &g_array_index(records, SentRecord, i);
        GPtrArray *stream = fake.streams[sent->stream];
        fake_add(sent->stream, g_strdup(sent->record));
        if (stream->len > 1 && chance(8) == 0) {
            join_records(stream, stream->len - 2);
        }
        if (most_repeated > 0 && i > furthest && chance(15) == 0) {
            furthest = i;
            i -= 1 + (guint)chance(MIN(most_repeated, (int)i));
        }
    }
    for (guint i = 0; i < records->len; i++) {
        g_free(g_array_index(records, SentRecord, i).record);
    }
    g_array_unref(records);
}

/* Commits and crashes at random, until the reader has been through the feed and has let go of all of it. */
static void read_through_crashes(guint32 seed, int crash_rarity)
{
    unsigned finished_streams = 0;

    for (unsigned turn = 0; finished_streams < FAKE_STREAMS; turn++) {
        fake_take();
        cr_assert_null(fake.error, "seed %u: %s", seed, fake.error != NULL ? fake.error->message : "");
        cr_assert_lt(turn, 100000, "seed %u: stuck after %s", seed, fake.given->str);
        if (chance(3) > 0) {
            fake_commit();
        }
        /* Later turns leave the reader time to finish. */
        if (turn < 300 && chance(crash_rarity) == 0) {
            fake_crash();
        }
        finished_streams = 0;
        for (unsigned i = 0; i < FAKE_STREAMS; i++) {
            finished_streams += fake.released[i] == fake.streams[i]->len;
        }
    }
    fake_crash();
}

static void start_seed(Pb__FeedFormat format, guint32 seed)
{
    fake_tear_down();
    fake_set_up(format);
    g_random_set_seed(seed);
    fake.shuffle = chance(3) > 0 ? g_rand_new_with_seed(seed) : NULL;
    fake.pause_percent = chance(2) * 5;
    fake.limits.memory_bytes = chance(3) == 0 ? 3000 : fake.limits.memory_bytes;
}

static void check_exactly_once(Pb__FeedFormat format, guint32 seed)
{
    g_autoptr(GString) expected = g_string_new(NULL);

    start_seed(format, seed);
    const bool is_history_short = chance(2) == 0;
    fake.limits.history_length = is_history_short ? 4 : fake.limits.history_length;
    fake.config.after_scn = chance(4) == 0 ? FIRST_SCN + 10 : 0;
    const bool needs_scns = fake.config.after_scn != 0 || (is_history_short && fake.shuffle != NULL);
    /* Debezium's repeats are known only by the history, or by an SCN that their END lacks. */
    send_records(make_records(30, needs_scns || chance(2) == 0, expected),
                 is_history_short && format == PB__FEED_FORMAT__DEBEZIUM ? 0 : 20);
    read_through_crashes(seed, 1 + chance(8));
    cr_assert_str_eq(fake.given->str, expected->str, "seed %u gave\n%s\nnot\n%s", seed, fake.given->str, expected->str);
}

Test(feed_reader, openlogreplicator_is_exact_through_repeats_and_crashes)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        check_exactly_once(PB__FEED_FORMAT__OPENLOGREPLICATOR, seed);
    }
}

Test(feed_reader, goldengate_is_exact_through_repeats_and_crashes)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        check_exactly_once(PB__FEED_FORMAT__GOLDENGATE, seed);
    }
}

Test(feed_reader, debezium_is_exact_through_shuffles_repeats_and_crashes)
{
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        check_exactly_once(PB__FEED_FORMAT__DEBEZIUM, seed);
    }
}

Test(feed_reader, snapshot_rows_are_exact_through_shuffles_and_crashes)
{
    enum {
        ROWS = 40
    };

    for (guint32 seed = 0; seed < SEEDS; seed++) {
        start_seed(PB__FEED_FORMAT__DEBEZIUM, seed);
        fake.limits.history_length = 4;
        /* Its BEGIN keeps the start before the rows. */
        fake_spell("1[");
        for (unsigned i = 0; i < ROWS; i++) {
            const unsigned stream = (unsigned)chance(FAKE_STREAMS);
            fake_add(stream, debezium_row(5, (char[]){(char)('a' + i % (ROWS / 2)), '\0'}));
            if (fake.streams[stream]->len > 1 && chance(3) == 0) {
                join_records(fake.streams[stream], fake.streams[stream]->len - 2);
            }
        }
        fake_spell("1]0");
        read_through_crashes(seed, 2);
        unsigned counts[UCHAR_MAX + 1] = {0};
        for (const char *at = fake.given->str; *at != '\0'; at++) {
            counts[(unsigned char)*at]++;
        }
        for (unsigned i = 0; i < ROWS / 2; i++) {
            cr_assert_eq(counts['a' + i], 2, "seed %u gave %s", seed, fake.given->str);
        }
    }
}
