#include "base/sqlstate.h"

#include <criterion/criterion.h>

Test(sqlstate, blames_a_rows_values_only_where_no_load_would_help)
{
    cr_assert(sqlstate_refuses_values("23514"));
    cr_assert(sqlstate_refuses_values(VALUE_TOO_LONG));
    cr_assert_not(sqlstate_refuses_values(UNIQUE_VIOLATION));
    cr_assert_not(sqlstate_refuses_values(MISSING_ROW));
    cr_assert_not(sqlstate_refuses_values(INVALID_TEXT));
}
