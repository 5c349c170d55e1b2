#include "ingest/read/start_positions.h"

#include <criterion/criterion.h>

Test(start_positions, a_long_wait_keeps_few_positions_that_are_spread_over_it)
{
    enum {
        RECORDS = 1000000
    };
    StartPositions starts;

    start_positions_init(&starts, g_bytes_new(NULL, 0));
    for (uint64_t count = 1; count <= RECORDS; count++) {
        if (start_positions_wants(&starts, count, true)) {
            start_positions_add(&starts, (StartPosition){g_bytes_new(NULL, 0), count, 0});
        }
    }
    cr_assert_leq(starts.list->len, 64);
    for (uint64_t record = 1; record < RECORDS; record += RECORDS / 7) {
        const uint64_t count = start_positions_before(&starts, record)->record_count;
        cr_assert_lt(count, record);
        cr_assert_gt(count + RECORDS / 8, record);
    }
    start_positions_clear(&starts);
}
