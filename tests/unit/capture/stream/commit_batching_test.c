#include "capture/stream/commit_batching.h"

#include <criterion/criterion.h>

static int64_t gather_us(CommitBatching *batching, int64_t commits, int64_t elapsed_us)
{
    batching->commits = commits;
    commit_batching_update(batching, batching->since_us + elapsed_us);
    return batching->gather_us;
}

Test(commit_batching, grows_with_the_rate_up_to_a_limit_and_is_zero_after_a_quiet_time)
{
    CommitBatching batching = {0};

    cr_assert_eq(gather_us(&batching, 100, 100000), 100);
    cr_assert_eq(gather_us(&batching, 400, 100000), 6400);
    cr_assert_eq(gather_us(&batching, 1, 1000), 6400);
    cr_assert_eq(gather_us(&batching, 100000, 100000), COMMIT_BATCHING_LONGEST_US);
    cr_assert_eq(gather_us(&batching, 1, 1000000), 0);
}
