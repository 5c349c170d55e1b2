#include "tests/unit/ingest/read/fake_feed.h"

#include <criterion/criterion.h>

static void use_olr(void)
{
    fake_set_up(PB__FEED_FORMAT__OPENLOGREPLICATOR);
}

static void use_goldengate(void)
{
    fake_set_up(PB__FEED_FORMAT__GOLDENGATE);
}

TestSuite(olr_ordering, .init = use_olr, .fini = fake_tear_down);
TestSuite(goldengate_ordering, .init = use_goldengate, .fini = fake_tear_down);

/* Without the commit's SCN. */
static void add_olr_transaction(uint64_t c_scn, unsigned c_idx, unsigned xid, const char *value)
{
    fake_add(0, olr_record(c_scn, c_idx, xid, 0, "begin", NULL));
    fake_add(0, olr_record(c_scn, c_idx + 1, xid, 0, "c", value));
    fake_add(0, olr_record(c_scn, c_idx + 2, xid, 0, "commit", NULL));
}

Test(olr_ordering, a_transaction_is_given_only_once_it_has_ended)
{
    fake_spell("1*1 2[ 2.1");
    cr_assert(fake_wait());
    cr_assert_str_eq(fake.given->str, "1.1;");
    fake_crash();
    fake_spell("2.2 2]2");
    cr_assert_str_eq(fake_drain(), "1.1;2.1 2.2;");
}

Test(olr_ordering, c_scn_may_fall_and_be_shared)
{
    add_olr_transaction(50, 1, 1, "a");
    add_olr_transaction(40, 1, 2, "b");
    add_olr_transaction(50, 1, 3, "c");
    add_olr_transaction(40, 1, 2, "b");
    cr_assert_str_eq(fake_drain(), "a;b;c;");
}

Test(olr_ordering, delivery_may_start_again_at_any_message)
{
    fake_spell("1*2 1.2 1]2 2[ 2.1 2[ 2.1 2.2 2.2 1]2 2[ 2.1 2.2 2.3 2.1 2.2 2.3 2]3 2]3 3*0 3]0");
    cr_assert_str_eq(fake_drain(), "1.1 1.2;2.1 2.2 2.3;");
}

Test(olr_ordering, an_open_transaction_may_come_again_with_other_numbers)
{
    fake_add(0, olr_record(50, 4, 1, 0, "begin", NULL));
    fake_add(0, olr_record(50, 5, 1, 0, "c", "a"));
    add_olr_transaction(50, 1, 1, "a");
    cr_assert_str_eq(fake_drain(), "a;");
}

Test(olr_ordering, the_parts_of_a_split_transaction_are_not_repeats)
{
    add_olr_transaction(50, 1, 1, "a");
    fake_drain();
    fake_crash();
    add_olr_transaction(50, 4, 1, "b");
    add_olr_transaction(50, 1, 1, "a");
    add_olr_transaction(50, 4, 1, "b");
    add_olr_transaction(50, 7, 1, "c");
    cr_assert_str_eq(fake_drain(), "a;b;c;");
}

Test(olr_ordering, one_message_may_hold_a_transaction_with_equal_rows)
{
#define INSERT "{\"op\":\"c\",\"schema\":{\"owner\":\"S\",\"table\":\"T\"},\"after\":{\"V\":\"a\"}},"
    const char *message = "{\"c_scn\":5,\"c_idx\":1,\"xid\":\"1.2.3\",\"payload\":[{\"op\":\"begin\"}," INSERT INSERT
                          "{\"op\":\"commit\"}]}";

    fake_add(0, g_strdup(message));
    fake_add(0, g_strdup(message));
    cr_assert_str_eq(fake_drain(), "a a;");
}

Test(olr_ordering, a_missing_message_stops_it_until_it_is_skipped)
{
    fake_spell("1*1 2[ 2.1 2.3 2]3 3*1");
    fake_assert_stops("a line 6: the feed has a gap: in transaction 1.2.2, c_idx 4 comes after 2");
    fake_crash();
    fake_assert_stops("c_idx 4 comes after 2");
    fake_skip();
    cr_assert_str_eq(fake_drain(), "1.1;3.1;");
}

Test(olr_ordering, changes_without_a_begin_name_the_setting)
{
    fake_spell("1.1 1.2 2.1");
    fake_assert_stops("the begin of transaction 1.2.1 is missing");
    fake_crash();
    fake_assert_stops("the begin of transaction 1.2.1 is missing");
    cr_assert_not_null(strstr(fake.error->message, "\"message\": 0"));
    cr_assert_str_empty(fake.given->str);
}

Test(olr_ordering, a_transaction_that_never_ends_stops_the_next)
{
    fake_spell("1[ 1.1 2*1");
    fake_assert_stops("transaction 1.2.1, which begins at a line 1, has not ended");
    cr_assert_str_empty(fake.given->str);
}

Test(olr_ordering, after_scn_covers_transactions_and_their_gaps)
{
    fake.config.after_scn = FIRST_SCN + 4;
    fake_spell("1.2 1]2 2[ 2.2 2]2 3*1 4[ 5*1 3*1 6*1");
    cr_assert_str_eq(fake_drain(), "5.1;6.1;");
}

Test(olr_ordering, after_scn_goes_by_the_commit_and_not_by_c_scn)
{
    fake.config.after_scn = 45;
    fake_add(0, olr_record(50, 1, 1, 0, "begin", NULL));
    fake_add(0, olr_record(50, 2, 1, 0, "c", "before"));
    fake_add(0, olr_record(50, 3, 1, 45, "commit", NULL));
    fake_add(0, olr_record(40, 2, 2, 0, "c", "after, without its begin"));
    fake_add(0, olr_record(40, 3, 2, 46, "commit", NULL));
    fake_assert_stops("the begin of transaction 1.2.2 is missing");
    cr_assert_str_empty(fake.given->str);
}

Test(olr_ordering, after_scn_needs_the_commit_scn)
{
    fake.config.after_scn = 45;
    add_olr_transaction(50, 1, 1, "a");
    fake_assert_stops("scn-type");
}

Test(olr_ordering, a_begin_that_is_later_than_after_scn_needs_no_commit_scn)
{
    fake.config.after_scn = 45;
    for (unsigned xid = 1; xid <= 2; xid++) {
        fake_add(0, olr_record(50 + xid, 1, xid, 47 - xid, "begin", NULL));
        fake_add(0, olr_record(50 + xid, 2, xid, 0, "c", "a"));
        fake_add(0, olr_record(50 + xid, 3, xid, 0, "commit", NULL));
    }
    fake_assert_stops("scn-type");
    cr_assert_str_eq(fake.given->str, "a;");
}

Test(olr_ordering, the_after_scn_of_a_table_needs_the_commit_scn_too)
{
    g_autoptr(GPtrArray) tables = fake.config.tables = g_ptr_array_new();
    ConfigTable table = {.spec.after_scn = 55};

    g_ptr_array_add(tables, &table);
    add_olr_transaction(50, 1, 1, "a");
    fake_assert_stops("scn-type");
}

Test(olr_ordering, a_first_message_with_one_change_is_no_transaction_if_one_came_before_it)
{
    fake_add(0, olr_record(50, 2, 1, 50, "c", "a"));
    fake_add(0, olr_record(51, 2, 2, 51, "c", "b"));
    fake_assert_stops("the begin of transaction 1.2.1 is missing");
    cr_assert_str_empty(fake.given->str);
}

Test(olr_ordering, what_is_older_than_the_history_is_dropped_only_by_its_commit_scn)
{
    fake.limits.history_length = 2;
    fake_spell("1*1 2*1 3*1 4*1 1*1");
    fake_drain();
    fake_crash();
    add_olr_transaction(FIRST_SCN + 2, 1, 2, "2.1");
    cr_assert_str_eq(fake_drain(), "1.1;2.1;3.1;4.1;2.1?;");
}

Test(goldengate_ordering, records_are_dropped_one_by_one)
{
    fake_spell("1*3 1.2 1]3 2[ 2.2 2[ 2.3 1]3 2[ 2.2 2.3 2]4 3*1 3*1");
    cr_assert_str_eq(fake_drain(), "1.1 1.2 1.3;2.1 2.2 2.3 2.4;3.1;");
}

Test(goldengate_ordering, pos_and_txind_are_enough)
{
    for (unsigned first = 0; first < 4; first++) {
        const char *const marks[] = {"BEGIN", "MIDDLE", "END", "WHOLE"};
        for (unsigned i = first; i < 4; i++) {
            fake_add(0, goldengate_record(10 + i, NULL, 0, marks[i], marks[i]));
        }
        cr_assert_str_eq(fake_drain(), "BEGIN MIDDLE END;WHOLE;");
        fake_crash();
    }
}

Test(goldengate_ordering, different_records_may_share_a_pos)
{
    fake_add(0, goldengate_record(10, "x", 5, "BEGIN", "a"));
    fake_add(0, goldengate_record(10, "x", 5, "MIDDLE", "b"));
    fake_add(0, goldengate_record(10, "x", 5, "BEGIN", "a"));
    fake_add(0, goldengate_record(10, "x", 5, "MIDDLE", "b"));
    fake_add(0, goldengate_record(10, "x", 5, "END", "c"));
    fake_add(0, goldengate_record(10, "y", 5, "WHOLE", "d"));
    cr_assert_str_eq(fake_drain(), "a b c;d;");
}

Test(goldengate_ordering, short_ids_that_rise_with_their_scns_are_no_repeats)
{
    const unsigned count = 200;

    for (unsigned i = 0; i < count; i++) {
        g_autofree char *txid = g_strdup_printf("%u", i);
        fake_add(0, goldengate_record(10 + i, txid, 5 + i, "WHOLE", "a"));
    }
    cr_assert_eq(strlen(fake_drain()), count * strlen("a;"));
}

Test(goldengate_ordering, a_rebuilt_trail_is_told_by_its_scns)
{
    fake_add(0, goldengate_record(900, "x", 5, "WHOLE", "a"));
    fake_add(0, goldengate_record(990, "x", 5, "WHOLE", "a"));
    fake_add(0, goldengate_record(10, "x", 5, "WHOLE", "a"));
    fake_add(0, goldengate_record(20, "y", 6, "BEGIN", "b"));
    fake_add(0, goldengate_record(30, "y", 6, "END", "c"));
    cr_assert_str_eq(fake_drain(), "a;b c;");
}

Test(goldengate_ordering, a_lower_pos_that_was_never_applied_stops_it)
{
    fake_spell("1*1 3*1 2*1");
    fake_assert_stops("transaction 1.2.2 was never applied, but its pos is lower");
}

Test(goldengate_ordering, a_lower_pos_from_before_the_history_is_a_repeat)
{
    fake.limits.history_length = 2;
    for (unsigned i = 0; i < 8; i++) {
        fake_add(0, goldengate_record(10 + i % 4, NULL, 0, "WHOLE", "a"));
    }
    cr_assert_str_eq(fake_drain(), "a;a;a;a;");
}

Test(goldengate_ordering, a_missing_begin_or_end_is_a_gap)
{
    fake_spell("1*1 2.2 2]3 3[ 4*1");
    fake_assert_stops("the begin of transaction 1.2.2 is missing");
    fake_skip();
    fake_assert_stops("transaction 1.2.3, which begins at a line 4, has not ended");
    fake_crash();
    fake.config.after_scn = FIRST_SCN + 3;
    cr_assert_str_eq(fake_drain(), "1.1;4.1;");
}

Test(goldengate_ordering, after_scn_needs_the_token_csn)
{
    fake.config.after_scn = 1;
    fake_add(0, goldengate_record(10, "x", 0, "WHOLE", "a"));
    fake_assert_stops("@GETENV('TRANSACTION', 'CSN')");
}

Test(goldengate_ordering, a_second_kafka_partition_is_refused_after_a_restart_too)
{
    fake_use_kafka();
    fake_spell_to(1, "1*1");
    fake_drain();
    fake_crash();
    fake_spell_to(0, "2*1");
    fake_assert_stops("a line 1: the order of transactions is unknown, because others have ended in b");
    fake_crash();
    g_ptr_array_add(fake.config.kafka->topics, "new");
    cr_assert_str_eq(fake_drain(), "1.1;2.1;");
}
