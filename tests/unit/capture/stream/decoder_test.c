#include "capture/stream/decoder.h"

#include "tests/unit/capture/wire.h"
#include "tests/unit/trail/tape.h"

enum {
    PARCEL_NORTH = 10,
    PARCEL_SOUTH, /* has its columns in another order */
    MEMO,         /* logs only its key */
    UNWANTED,
};

static Tape *tape;
static CurrentPlan *current;
static Decoder *decoder;

static void feed(GString *taken)
{
    g_autoptr(GString) bytes = taken;
    const PgoutputMessage message = wire_parse(bytes);

    cr_assert(decoder_take(decoder, &message, NULL));
}

/* Leaves transaction 5 begun. */
static void set_up(void)
{
    Pb__Cut *cut = sample_cut();

    add_leaf(cut->plan->tables[0], PARCEL_NORTH);
    add_leaf(cut->plan->tables[0], PARCEL_SOUTH);
    add_leaf(cut->plan->tables[1], MEMO);
    cut->plan->tables[1]->whole_old_rows = false;
    tape = tape_new(4);
    current = current_plan_new(cut);
    decoder = decoder_new(&tape->builder, current, "ours", NULL);
    feed(wire_begin(1000));
    feed(wire_relation(PARCEL_NORTH, 'f', COLUMNS));
    feed(wire_relation(PARCEL_SOUTH, 'f', "body,id,zone"));
    feed(wire_relation(MEMO, 'd', COLUMNS));
    feed(wire_relation(UNWANTED, 'd', "*id"));
}

static void tear_down(void)
{
    decoder_free(decoder);
    current_plan_free(current);
    tape_free(tape);
}

TestSuite(decoder, .init = set_up, .fini = tear_down);

static void assert_commits(const char *expected)
{
    feed(wire_commit(1040));
    assert_text(tape_take(tape), expected);
}

Test(decoder, numbers_commits_cuts_and_advances_in_one_sequence)
{
    feed(wire_change('I', MEMO, "N1,n,a"));
    feed(wire_commit(1040));
    cr_assert(decoder_cut(decoder, sample_cut(), 0, 0, NULL));
    cr_assert(tape->builder.committed.epoch == TEST_EPOCH && tape->builder.committed.lsn == 1040);
    cr_assert(decoder_advance(decoder, 2000, 0, NULL));
    cr_assert_eq(tape->builder.committed.lsn, 2000);
    feed(wire_begin(2000));
    feed(wire_message("ours", 9));
    assert_commits("B5 I1:1,n,a C6 B7 B8 M9");
}

Test(decoder, spends_no_number_on_a_transaction_with_nothing_to_replicate)
{
    feed(wire_change('I', UNWANTED, "N1"));
    feed(wire_truncate((uint32_t[]){UNWANTED, 0}));
    assert_commits("");
    feed(wire_stream_abort());
    feed(wire_begin(2000));
    feed(wire_change('I', MEMO, "N1,n,a"));
    assert_commits("B5 I1:1,n,a");
}

Test(decoder, ignores_others_logical_messages)
{
    feed(wire_message("theirs", 1));
    feed(wire_message("ours too", 2));
    assert_commits("");
    feed(wire_message("ours", 3));
    feed(wire_begin(2000));
    assert_commits("");
}

Test(decoder, puts_a_partitions_values_in_its_tables_order)
{
    feed(wire_change('U', PARCEL_SOUTH, "Obig,1,s N?,2,s"));
    assert_commits("B5 U0:2,s,big/1,?,?");
}

Test(decoder, does_not_take_an_old_keys_padding_for_nulls)
{
    feed(wire_change('U', MEMO, "K1,~,~ N2,n,?"));
    feed(wire_change('D', MEMO, "K2,~,~"));
    assert_commits("B5 U1:2,n,?/1,?,? D1:2,?,?");
}

Test(decoder, asks_for_a_load_when_a_needed_old_row_is_missing)
{
    feed(wire_change('U', PARCEL_NORTH, "N1,n,a"));
    feed(wire_change('D', PARCEL_NORTH, "K1,~,~"));
    assert_commits("B5 L0");
}

Test(decoder, asks_for_a_load_of_a_table_that_changed_unannounced_once_in_each_transaction)
{
    feed(wire_relation(MEMO, 'd', COLUMNS ",more"));
    feed(wire_change('I', MEMO, "N1,n,a,x"));
    feed(wire_change('I', MEMO, "N2,n,a,x"));
    assert_commits("B5 L1");
    feed(wire_begin(2000));
    feed(wire_change('I', MEMO, "N3,n,a,x"));
    assert_commits("B6 L1");
}

/* The column that it leaves out would keep a value from an earlier message, which is gone. */
Test(decoder, takes_no_row_from_a_relation_that_names_a_column_twice)
{
    feed(wire_change('I', MEMO, "N1,n,a"));
    feed(wire_relation(MEMO, 'd', "*id,zone,zone"));
    feed(wire_change('I', MEMO, "N2,n,s"));
    assert_commits("B5 I1:1,n,a L1");
}

Test(decoder, truncates_a_table_when_all_its_partitions_are)
{
    feed(wire_truncate((uint32_t[]){MEMO, PARCEL_SOUTH, PARCEL_NORTH, 0}));
    assert_commits("B5 T0 T1");
}

Test(decoder, asks_for_a_load_when_only_some_partitions_are_truncated)
{
    feed(wire_truncate((uint32_t[]){PARCEL_SOUTH, UNWANTED, 0}));
    assert_commits("B5 L0");
}

Test(decoder, refuses_a_message_out_of_order)
{
    GError *error = NULL;

    cr_assert_not(decoder_take(decoder, &(PgoutputMessage){.kind = PGOUTPUT_BEGIN}, &error));
    assert_error(&error, ERROR_CORRUPT, "out of order");
    assert_commits("");
    cr_assert_not(decoder_take(decoder, &(PgoutputMessage){.kind = PGOUTPUT_INSERT, .relation = MEMO}, &error));
    assert_error(&error, ERROR_CORRUPT, "out of order");
}
