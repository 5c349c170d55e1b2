#include "capture/common/server_version.h"

#include <criterion/criterion.h>

Test(server_version, knows_the_releases_of_august_2025)
{
    cr_assert_eq(server_minor_to_update_to(140018), 19);
    cr_assert_eq(server_minor_to_update_to(150000), 14);
    cr_assert_eq(server_minor_to_update_to(160009), 10);
    cr_assert_eq(server_minor_to_update_to(170005), 6);
    cr_assert_eq(server_minor_to_update_to(170006), 0);
    cr_assert_eq(server_minor_to_update_to(180000), 0);
}

Test(server_version, refuses_those_from_before_may_2025)
{
    static const int first_accepted[] = {140018, 150013, 160009, 170005};

    for (size_t i = 0; i < G_N_ELEMENTS(first_accepted); i++) {
        cr_assert_not(server_version_check(first_accepted[i] - 1, NULL));
        cr_assert(server_version_check(first_accepted[i], NULL));
        cr_assert(server_version_check(first_accepted[i] + 1, NULL));
    }
    cr_assert(server_version_check(180000, NULL));
}
