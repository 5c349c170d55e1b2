#include "tests/unit/trail/disk.h"

static void assert_packed(const char *script, const char *heads, const char *records)
{
    g_autoptr(Tape) tape = tape_new(1);
    g_autoptr(Pb__Cut) cut = sample_cut();

    tape->encoder.full_bytes = 40;
    pack(&tape->builder, cut, script);
    assert_text(heads_in(tape->blocks), heads);
    assert_text(records_in(tape->blocks), records);
}

Test(block_builder, gathers_small_transactions_until_flushed)
{
    assert_packed("B2 I0:a . B5 I0:b .", "", "");
    assert_packed("B2 I0:a . B5 I0:b . | | B6 . |", "1>5 5>6", "B2 I0:a B5 I0:b B6");
}

Test(block_builder, flushes_no_part_of_an_unfinished_transaction)
{
    assert_packed("B2 . B3 I0:a |", "1>2", "B2");
    assert_packed("B2 . B3 I0:a | I0:b . |", "1>2 2>3", "B2 B3 I0:a I0:b");
}

Test(block_builder, ends_a_full_block_at_its_last_commit)
{
    assert_packed("B2 I0:0123456789 . B3 I0:0123456789", "1>2", "B2 I0:0123456789");
}

Test(block_builder, gives_a_large_transaction_blocks_of_its_own)
{
    assert_packed("B2 . B3 " WIDE " " WIDE " I0:a . B4 . |", "1>2 2>3+ 2>3.1+ 2>3.2 3>4",
                  "B2 B3 " WIDE " " WIDE " I0:a B4");
}

Test(block_builder, closes_a_transaction_that_ends_with_a_full_block)
{
    assert_packed("B2 " WIDE " .", "1>2+ 1>2.1", "B2 " WIDE);
}

Test(block_builder, puts_a_cut_alone_in_its_block)
{
    assert_packed("B2 . C3 B4 . |", "1>2 2>3c 3>4", "B2 C3 B4");
}

Test(block_builder, names_a_gap_in_the_next_block_only)
{
    g_autoptr(Tape) tape = tape_new(1);

    pack(&tape->builder, NULL, "B2 .");
    cr_assert(block_builder_gap(&tape->builder, 7, NULL));
    pack(&tape->builder, NULL, "B8 . | B9 . |");
    assert_text(heads_in(tape->blocks), "1>2 7>8 8>9");
}
