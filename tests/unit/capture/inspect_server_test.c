#include "capture/inspect_server.h"

#include <criterion/criterion.h>

Test(inspect_server, knows_the_releases_of_august_2025)
{
    cr_assert_eq(server_minor_due(140018), 19);
    cr_assert_eq(server_minor_due(150000), 14);
    cr_assert_eq(server_minor_due(160009), 10);
    cr_assert_eq(server_minor_due(170005), 6);
    cr_assert_eq(server_minor_due(170006), 0);
    cr_assert_eq(server_minor_due(180000), 0);
}
