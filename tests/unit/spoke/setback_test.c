#include "spoke/setback.h"

#include <criterion/criterion.h>

Test(setback, grows_more_careful_until_a_change_is_to_blame_and_then_commits_what_came_before)
{
    Setback setback = {0};
    Standstill batch = {.committed = 4, .first_taken = 5, .last_taken = 9};

    cr_assert(setback_take(&setback, &batch));
    cr_assert_eq(setback_mode(&setback, 9), APPLY_INDEXED_IN_ORDER);
    cr_assert_eq(setback_mode(&setback, 10), APPLY_COLLAPSED);
    cr_assert(setback_take(&setback, &batch));
    cr_assert_eq(setback_mode(&setback, 9), APPLY_IN_ORDER);
    batch.blamed = 7;
    cr_assert(setback_take(&setback, &batch));
    cr_assert_eq(setback.commit_before, 7);
    cr_assert_not(setback_take(&setback, &(Standstill){6, 7, 9, 7, true}));
    cr_assert(setback.is_skippable);
    cr_assert_not(setback_is_overcome(&setback, 6, false));
    cr_assert(setback_is_overcome(&setback, 7, false));
}

Test(setback, stops_when_even_the_source_order_names_no_change)
{
    Setback setback = {.mode = APPLY_IN_ORDER, .mode_until = 9};

    cr_assert_not(setback_take(&setback, &(Standstill){4, 5, 9, 0, false}));
    cr_assert_not(setback.is_skippable);
    cr_assert_eq(setback.failed_at, 9);
}

Test(setback, of_a_load_lasts_until_no_table_awaits_one)
{
    Setback setback = {.failed_at = 3, .load_failed = true};

    cr_assert_not(setback_is_overcome(&setback, 8, true));
    cr_assert(setback_is_overcome(&setback, 8, false));
}

Test(setback, rests_parallel_apply_longer_each_time_and_forgives_it)
{
    Setback setback = {0};

    setback_go_alone(&setback, 9, 100000);
    cr_assert_not(setback_allows_crew(&setback, 9, 200000));
    cr_assert_not(setback_allows_crew(&setback, 10, 100999));
    cr_assert(setback_allows_crew(&setback, 10, 101000));
    setback_go_alone(&setback, 20, 102000);
    cr_assert_not(setback_allows_crew(&setback, 21, 103999));
    setback_go_alone(&setback, 30, 200000);
    cr_assert(setback_allows_crew(&setback, 31, 201000));
}
