#include "net/hub_choice.h"

#include <criterion/criterion.h>

#define READY PB__READINESS__READY
#define HEARD(...)                                    \
    {                                                 \
        .is_heard = true, .standing = { __VA_ARGS__ } \
    }
#define DOWN            \
    {                   \
        .is_down = true \
    }
#define SILENT \
    {          \
        0      \
    }

static void assert_preference(HubPreference preference, int hub, bool is_urgent)
{
    cr_assert_eq(preference.hub, hub);
    cr_assert_eq(preference.is_urgent, is_urgent);
}

Test(hub_choice, a_capture_begins_with_the_first_of_two_empty_hubs)
{
    const HubView views[] = {HEARD(.is_empty = true, .instance = 1), HEARD(.is_empty = true, .instance = 3)};

    assert_preference(hub_choice_for_capture(views, NO_HUB), 0, true);
}

Test(hub_choice, a_capture_takes_a_standby_with_rows_at_once_and_one_without_only_after_a_while)
{
    assert_preference(hub_choice_for_capture((HubView[]){DOWN, HEARD(.readiness = READY)}, NO_HUB), 1, true);
    assert_preference(hub_choice_for_capture((HubView[]){DOWN, HEARD(.readiness = PB__READINESS__LACKS_ROWS)}, NO_HUB),
                      1, false);
}

Test(hub_choice, a_capture_that_starts_waits_for_the_answer_of_the_other_hub)
{
    assert_preference(hub_choice_for_capture((HubView[]){HEARD(.readiness = READY), SILENT}, NO_HUB), 0, false);
    cr_assert_eq(hub_choice_for_capture((HubView[]){DOWN, SILENT}, NO_HUB).hub, NO_HUB);
}

Test(hub_choice, a_capture_prefers_rows_then_the_hub_that_was_active_then_the_one_that_is_further)
{
    const HubView rows[] = {HEARD(.readiness = PB__READINESS__LACKS_ROWS, .term = 9), HEARD(.readiness = READY)};
    const HubView term[] = {HEARD(.readiness = READY, .term = 8, .routed_us = 2),
                            HEARD(.readiness = PB__READINESS__CATCHING_UP, .term = 9, .routed_us = 1)};
    const HubView further[] = {HEARD(.readiness = READY, .routed_us = 1), HEARD(.readiness = READY, .routed_us = 2)};

    cr_assert_eq(hub_choice_for_capture(rows, NO_HUB).hub, 1);
    cr_assert_eq(hub_choice_for_capture(term, NO_HUB).hub, 1);
    cr_assert_eq(hub_choice_for_capture(further, NO_HUB).hub, 1);
}

Test(hub_choice, a_capture_stays_when_the_first_hub_returns)
{
    const HubView views[] = {HEARD(.readiness = READY, .instance = 3),
                             HEARD(.readiness = PB__READINESS__LACKS_ROWS, .active_sources = 1, .instance = 1)};

    cr_assert_eq(hub_choice_for_capture(views, 1).hub, 1);
}

Test(hub_choice, a_capture_leaves_a_hub_that_cannot_route_only_for_one_that_is_ready)
{
    HubView views[] = {HEARD(.readiness = PB__READINESS__ROUTING_FAILED, .active_sources = 1),
                       HEARD(.readiness = PB__READINESS__CATCHING_UP)};

    cr_assert_eq(hub_choice_for_capture(views, 0).hub, 0);
    views[1].standing.readiness = READY;
    assert_preference(hub_choice_for_capture(views, 0), 1, false);
}

Test(hub_choice, of_two_captures_on_different_hubs_only_one_moves)
{
    HubView views[] = {HEARD(.readiness = READY, .active_sources = 1, .instance = 1),
                       HEARD(.readiness = READY, .active_sources = 1, .instance = 3)};

    cr_assert_eq(hub_choice_for_capture(views, 0).hub, 1);
    cr_assert_eq(hub_choice_for_capture(views, 1).hub, 1);
    views[0].standing.pinned_sources = 1;
    views[1].standing.active_sources = 5;
    cr_assert_eq(hub_choice_for_capture(views, 0).hub, 0);
    cr_assert_eq(hub_choice_for_capture(views, 1).hub, 0);
}

Test(hub_choice, a_spoke_goes_to_the_active_hub_at_once_and_to_the_standby_only_after_a_while)
{
    const HubView views[] = {HEARD(.instance = 3), HEARD(.active_sources = 1, .instance = 1)};

    assert_preference(hub_choice_for_follower(views, NO_HUB), 1, true);
    assert_preference(hub_choice_for_follower(views, 0), 1, true);
    assert_preference(hub_choice_for_follower((HubView[]){HEARD(.instance = 3), DOWN}, NO_HUB), 0, false);
}

Test(hub_choice, a_spoke_stays_while_no_hub_is_active)
{
    cr_assert_eq(hub_choice_for_follower((HubView[]){HEARD(.instance = 3), HEARD(.instance = 1)}, 1).hub, 1);
}

Test(hub_choice, a_spoke_that_the_active_hub_has_refused_does_not_go_to_the_standby)
{
    const HubView views[] = {{.is_down = true, .has_refused = true}, HEARD(.instance = 1)};

    cr_assert_eq(hub_choice_for_follower(views, NO_HUB).hub, NO_HUB);
}
