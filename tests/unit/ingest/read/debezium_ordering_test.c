#include "tests/unit/ingest/read/fake_feed.h"

#include <criterion/criterion.h>

static void set_up(void)
{
    fake_set_up(PB__FEED_FORMAT__DEBEZIUM);
}

TestSuite(debezium_ordering, .init = set_up, .fini = fake_tear_down);

static void be_patient(void)
{
    fake.limits.patience_ms = INT32_MAX;
}

Test(debezium_ordering, transactions_go_in_the_order_of_their_ends)
{
    fake_spell("3.1 2.2 1[ 1]1 2[ 2]2 3[ 3]1 4*0 2.1 2.2 1.1 1.1 1]1");
    cr_assert_str_eq(fake_drain(), "1.1;2.1 2.2;3.1;");
}

Test(debezium_ordering, that_numbers_are_strings_is_still_known_after_a_restart)
{
    const FeedTransaction *transaction = NULL;
    const FeedEvent *event = NULL;
    FeedPlace place;

    fake_add(0, debezium_row(FIRST_SCN, "42.50"));
    fake_drain();
    fake_crash();
    fake_drain();
    fake_add(0, debezium_row(FIRST_SCN, "1234"));
    cr_assert(feed_reader_next(fake.reader, 60000, &transaction, NULL) && transaction != NULL);
    cr_assert(feed_reader_next_change(fake.reader, &event, &place, NULL) && event != NULL);
    cr_assert_not(event->table->columns[0].may_be_base64);
}

Test(debezium_ordering, transactions_may_overlap)
{
    fake_spell("2[ 1[ 2.1 1.1 1]1");
    cr_assert_str_eq(fake_drain(), "1.1;");
    fake_spell("2]1");
    cr_assert_str_eq(fake_drain(), "1.1;2.1;");
}

Test(debezium_ordering, an_open_transaction_is_no_gap_and_does_not_hold_up_wait)
{
    fake_spell("1*1 2[ 2.1");
    cr_assert(fake_wait());
    cr_assert_str_eq(fake.given->str, "1.1;");
}

Test(debezium_ordering, a_missing_change_holds_up_later_transactions_and_wait)
{
    be_patient();
    fake_spell("1[ 1.2 1]2 2*1");
    cr_assert_not(fake_wait());
    cr_assert_str_empty(fake.given->str);
    fake_spell("1.1");
    cr_assert(fake_wait());
    cr_assert_str_eq(fake.given->str, "1.1 1.2;2.1;");
}

Test(debezium_ordering, a_change_that_stays_missing_stops_it_until_it_comes)
{
    fake_spell("1[ 1.2 1]2 2*1");
    fake_assert_stops("a line 3: the feed has a gap: the END of transaction x1 has event_count 2, but the feed has 1");
    fake_crash();
    fake_spell("1.1");
    cr_assert_str_eq(fake_drain(), "1.1 1.2;2.1;");
}

Test(debezium_ordering, a_skipped_transaction_stays_skipped)
{
    fake_spell("1[ 1.2 1.4000000000 2*1");
    fake_assert_stops("transaction x1 has no END, but a later one has");
    cr_assert_str_empty(fake.given->str);
    fake_skip();
    cr_assert_str_eq(fake_drain(), "2.1;");
    fake_crash();
    fake.skip_hash = 0;
    fake_spell("1*2");
    cr_assert_str_eq(fake_drain(), "2.1;");
}

Test(debezium_ordering, changes_without_marks_hold_up_later_transactions_and_wait)
{
    be_patient();
    fake_spell("1.1");
    cr_assert_not(fake_wait());
    fake_spell("2*1");
    cr_assert_str_empty(fake_drain());
}

Test(debezium_ordering, changes_without_the_transaction_topic_name_it)
{
    fake_spell("1.1 2.1");
    fake_assert_stops("a line 1: transaction x1 has changes, but no BEGIN or END\nhint: the feed must have the topic");
}

Test(debezium_ordering, an_end_may_come_again_with_a_lower_count)
{
    fake_spell("1[ 1]2 1]1 1.1 1.2 1]1");
    cr_assert_str_eq(fake_drain(), "1.1 1.2;");
}

Test(debezium_ordering, more_changes_than_the_end_counts_stop_it)
{
    fake_spell("1[ 1.1 1.2 1]1");
    fake_assert_stops("transaction x1 has a change with total_order 2, but its END has event_count 1");
    cr_assert_str_empty(fake.given->str);
}

Test(debezium_ordering, two_changes_with_one_total_order_stop_it)
{
    fake_spell("1[ 1.1");
    fake_add(0, debezium_change(1, FIRST_SCN + 1, 1, "other"));
    fake_assert_stops("transaction x1 has two different changes with total_order 1");
}

Test(debezium_ordering, a_transaction_is_not_given_if_the_record_that_completes_it_contradicts_it)
{
    g_autofree char *first = debezium_change(1, FIRST_SCN + 1, 2, "a");
    g_autofree char *second = debezium_change(1, FIRST_SCN + 1, 2, "b");

    fake_spell("1[ 1.1 1]2");
    fake_add(0, g_strconcat(first, second, NULL));
    fake_assert_stops("two different changes with total_order 2");
    cr_assert_str_empty(fake.given->str);
}

Test(debezium_ordering, a_second_part_of_an_applied_transaction_is_not_taken_for_a_repeat)
{
    fake_spell("1*1");
    fake_drain();
    fake_crash();
    fake_spell("1[");
    fake_add(0, debezium_change(1, FIRST_SCN + 1, 1, "other"));
    fake_assert_stops("transaction x1 has two different changes with total_order 1");
    fake_crash();
    g_ptr_array_set_size(fake.streams[0], 4);
    fake_spell("1.2");
    fake_assert_stops("total_order 2, but was applied with event_count 1");
}

Test(debezium_ordering, an_id_with_a_later_commit_scn_is_another_transaction)
{
    fake_spell("1*1 1[");
    fake_add(0, debezium_change(1, FIRST_SCN + 9, 1, "later"));
    fake_spell("1]1 1*1");
    cr_assert_str_eq(fake_drain(), "1.1;later;");
}

Test(debezium_ordering, after_scn_covers_transactions_and_their_gaps)
{
    fake.config.after_scn = FIRST_SCN + 5;
    fake_spell("1.1 2[ 2]1 3[ 3.1 4[ 4.2 4]3 5*1 6*1 4.1 4]3 5*1 7*1");
    cr_assert(fake_wait());
    cr_assert_str_eq(fake.given->str, "6.1;7.1;");
    cr_assert_eq(fake.released[0], fake.streams[0]->len);
}

Test(debezium_ordering, after_scn_needs_commit_scn)
{
    fake.config.after_scn = 1;
    fake_add(0, debezium_change(1, 0, 1, "a"));
    fake_assert_stops("source.commit_scn");
}

Test(debezium_ordering, a_transaction_topic_with_two_partitions_is_refused)
{
    fake_use_kafka();
    fake_spell_to(0, "1*1");
    fake_spell_to(1, "2*1");
    fake_assert_stops("must have one partition");
}

Test(debezium_ordering, ddl_goes_between_transactions_by_its_scn)
{
    fake_add(0, debezium_ddl(FIRST_SCN + 2, "drop table a"));
    fake_add(0, debezium_ddl(FIRST_SCN + 2, "drop table a"));
    fake_add(0, debezium_ddl(FIRST_SCN + 9, "drop table b"));
    fake_spell_to(1, "1*1 3*1");
    cr_assert(fake_wait());
    cr_assert_str_eq(fake.given->str, "1.1;drop table a;3.1;drop table b;");
}

Test(debezium_ordering, equal_snapshot_rows_are_told_apart_by_their_place)
{
    fake_spell("1[");
    fake_add(0, debezium_row(5, "a"));
    fake_add(0, debezium_row(5, "a"));
    cr_assert(fake_take());
    fake_commit();
    fake_crash();
    cr_assert_str_eq(fake_drain(), "a;a?;");
}

Test(debezium_ordering, rows_of_a_refused_record_are_given_once_it_is_fixed)
{
    g_autofree char *row = debezium_row(5, "a");

    fake_add(0, g_strconcat(row, "{]", NULL));
    fake_assert_stops("a line 1: ");
    fake_crash();
    ((char *)fake.streams[0]->pdata[0])[strlen(row)] = '\0';
    cr_assert_str_eq(fake_drain(), "a;");
}

Test(debezium_ordering, a_snapshot_row_that_lags_behind_the_history_is_no_repeat)
{
    fake.limits.history_length = 2;
    fake_add(0, debezium_row(5, "a"));
    fake_spell("1*1 2*1 3*1");
    fake_add(1, debezium_row(5, "b"));
    cr_assert_str_eq(fake_drain(), "a;1.1;2.1;3.1;b;");
}

Test(debezium_ordering, snapshot_rows_do_not_make_a_waiting_transaction_old)
{
    fake.limits.history_length = 2;
    fake_spell("1*1");
    fake_add(0, debezium_row(FIRST_SCN + 9, "a"));
    fake_add(0, debezium_row(FIRST_SCN + 9, "b"));
    fake_add(0, debezium_row(FIRST_SCN + 9, "c"));
    fake_spell("2*1");
    cr_assert_str_eq(fake_drain(), "1.1;a;b;c;2.1;");
}
