#include "capture/gate.h"

#include "proto/message.h"

#include <criterion/criterion.h>

Test(gate, has_room_for_only_a_few_cuts_until_the_stream_takes_one)
{
    g_autoptr(Latch) reader = latch_new();
    g_autoptr(Gate) gate = gate_new(reader);
    uint64_t read_lsn = 0;

    for (uint64_t lsn = 1; gate_has_room(gate); lsn++) {
        cr_assert_leq(lsn, 16);
        gate_add(gate, MESSAGE_NEW(cut), lsn, 0);
    }
    g_autoptr(Pb__Cut) first = gate_take(gate, 1, &read_lsn);
    cr_assert_not_null(first);
    cr_assert(gate_has_room(gate));
}
