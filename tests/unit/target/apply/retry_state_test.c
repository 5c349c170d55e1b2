#include "target/apply/retry_state.h"

#include <criterion/criterion.h>

Test(retry, grows_more_careful_until_a_change_is_to_blame_and_then_commits_what_came_before)
{
    RetryState retry = {0};
    FailurePoint batch = {.committed = 4, .first_taken = 5, .last_taken = 9};

    cr_assert(retry_state_add_failure(&retry, &batch));
    cr_assert_eq(retry_state_mode(&retry, 9), APPLY_INDEXED_IN_ORDER);
    cr_assert_eq(retry_state_mode(&retry, 10), APPLY_COLLAPSED);
    cr_assert(retry_state_add_failure(&retry, &batch));
    cr_assert_eq(retry_state_mode(&retry, 9), APPLY_IN_ORDER);
    batch.blamed = 7;
    cr_assert(retry_state_add_failure(&retry, &batch));
    cr_assert_eq(retry.commit_before, 7);
    cr_assert_not(retry_state_add_failure(&retry, &(FailurePoint){6, 7, 9, 7, true}));
    cr_assert(retry.is_skippable);
    cr_assert_not(retry_state_has_recovered(&retry, 6, false));
    cr_assert(retry_state_has_recovered(&retry, 7, false));
}

Test(retry, stops_when_even_the_source_order_names_no_change)
{
    RetryState retry = {.mode = APPLY_IN_ORDER, .mode_until = 9};

    cr_assert_not(retry_state_add_failure(&retry, &(FailurePoint){4, 5, 9, 0, false}));
    cr_assert_not(retry.is_skippable);
    cr_assert_eq(retry.failed_at, 9);
}

Test(retry, of_a_load_lasts_until_no_table_awaits_one)
{
    RetryState retry = {.failed_at = 3, .load_failed = true};

    cr_assert_not(retry_state_has_recovered(&retry, 8, true));
    cr_assert(retry_state_has_recovered(&retry, 8, false));
}

Test(retry, rests_parallel_apply_longer_each_time_and_forgives_it)
{
    RetryState retry = {0};

    retry_state_stop_workers(&retry, 9, 100000);
    cr_assert_not(retry_state_allows_workers(&retry, 9, 200000));
    cr_assert_not(retry_state_allows_workers(&retry, 10, 100999));
    cr_assert(retry_state_allows_workers(&retry, 10, 101000));
    retry_state_stop_workers(&retry, 20, 102000);
    cr_assert_not(retry_state_allows_workers(&retry, 21, 103999));
    retry_state_stop_workers(&retry, 30, 200000);
    cr_assert(retry_state_allows_workers(&retry, 31, 201000));
}
