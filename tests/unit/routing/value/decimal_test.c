#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

Test(decimal, compares_by_value_whatever_the_scale)
{
    assert_truth("price = 1.5 AND price > 1 AND price < 1.50000000000000000000000001", "price=1.500", "true");
    assert_truth("price = id AND price IN (100, 7.5) AND price <> 1", "price=100.00 id=100", "true");
    assert_truth("price < -9.5 AND price > -10 AND price < 0.0", "price=-9.51", "true");
    assert_truth("id < 9223372036854775808 AND id > 9223372036854775806.5", "id=9223372036854775807", "true");
}

Test(decimal, puts_nan_above_infinity)
{
    assert_truth("price = 'NaN' AND price > 'Infinity' AND -price = price AND price % 2 = price", "price=NaN", "true");
    assert_truth("price < -99999999999999999999 AND -price = 'Infinity'", "price=-Infinity", "true");
}

Test(decimal, keeps_the_sign_and_the_fraction_in_a_remainder)
{
    assert_truth("price % 2 = -1.25 AND price % 0.1 = -0.05 AND price % -0.25 = 0", "price=-7.25", "true");
    assert_truth("price % 9223372036854775807 = 2", "price=18446744073709551616", "true");
    assert_truth("price % n = 0", "price=1.5 n=0", "fails");
    assert_routed("price = spoke.a % 1.0", "a=2.25; a=3.75", "price=0.25", "0");
}

Test(decimal, refuses_a_divisor_that_may_be_long)
{
    assert_rule_refused("id % price = 0", "", "a numeric divisor cannot depend on the row");
    assert_rule_refused("id % 0.1234567890123456789 = 0", "", "at most 18 digits");
    assert_rule_refused("id % 0.00 = 0", "", "division by zero");
}

Test(decimal, does_not_guess_at_other_spellings)
{
    const char *const rows[] = {"price=",     "price=-",   "price=.",     "price=.5",
                                "price=01.5", "price=1e3", "price=1.2.3", "price=nan"};

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        assert_truth("price = 1", rows[i], "fails");
    }
}
