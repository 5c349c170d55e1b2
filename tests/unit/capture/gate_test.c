#include "capture/gate.h"

#include "proto/message.h"

#include <criterion/criterion.h>

static void add(Gate *gate, uint64_t snapshot, uint64_t lsn)
{
    Pb__Cut *cut = MESSAGE_NEW(cut);

    cut->snapshot = snapshot;
    gate_add(gate, cut, lsn, 0);
}

/* The cut's snapshot, or 0 if none is due. */
static uint64_t take(Gate *gate, uint64_t lsn)
{
    g_autoptr(Pb__Cut) cut = gate_take(gate, lsn, &(uint64_t){0});

    return cut != NULL ? cut->snapshot : 0;
}

Test(gate, holds_a_cut_until_the_stream_reaches_its_place)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Gate) gate = gate_new(latch);

    cr_assert(gate_is_open(gate));
    gate_close(gate);
    add(gate, 1, 100);
    cr_assert_not(gate_is_open(gate));
    gate_open(gate);
    cr_assert(gate_is_open(gate));
    cr_assert_eq(take(gate, 99), 0);
    cr_assert_eq(take(gate, 100), 1);
    cr_assert_eq(take(gate, 100), 0);
}

Test(gate, lets_no_cut_overtake_an_earlier_one)
{
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(Gate) gate = gate_new(latch);

    add(gate, 1, 200);
    add(gate, 2, 0);
    add(gate, 3, 300);
    cr_assert_eq(take(gate, 199), 0);
    cr_assert_eq(take(gate, 250), 1);
    cr_assert_eq(take(gate, 250), 2);
    cr_assert_eq(take(gate, 250), 0);
}
