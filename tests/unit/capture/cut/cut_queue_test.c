#include "capture/cut/cut_queue.h"

#include "proto/message.h"

#include <criterion/criterion.h>

Test(cut_queue, has_room_for_only_a_few_cuts_until_the_stream_takes_one)
{
    g_autoptr(Latch) reader = latch_new();
    g_autoptr(CutQueue) cut_queue = cut_queue_new(reader);
    uint64_t read_lsn = 0;

    for (uint64_t lsn = 1; cut_queue_has_room(cut_queue); lsn++) {
        cr_assert_leq(lsn, 16);
        cut_queue_add(cut_queue, MESSAGE_NEW(cut), lsn, 0);
    }
    g_autoptr(Pb__Cut) first = cut_queue_take(cut_queue, 1, &read_lsn);
    cr_assert_not_null(first);
    cr_assert(cut_queue_has_room(cut_queue));
}
