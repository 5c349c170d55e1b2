#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

Test(like, matches_characters_and_retries_after_a_percent_sign)
{
    assert_truth("zone LIKE '_a%ab' AND zone LIKE '%%a_' AND zone NOT LIKE '__a%aab_'", "zone=€aaab", "true");
    assert_truth("zone LIKE '' AND zone LIKE '%' AND zone NOT LIKE '%_'", "zone=", "true");
}

Test(like, obeys_its_escape_character)
{
    assert_truth("zone LIKE 'a\\%' AND zone LIKE 'aé%' ESCAPE 'é' AND zone LIKE 'a%%' ESCAPE '%'", "zone=a%", "true");
    assert_truth("zone LIKE 'a\\%' ESCAPE '' AND zone NOT LIKE 'a\\%'", "zone=a\\b", "true");
    assert_truth("zone LIKE 'a' ESCAPE NULL", "zone=a", "null");
    assert_truth("zone LIKE town", "zone=ab town=a\\", "fails");
    assert_rule_refused("zone LIKE spoke.a", "a=x; a=x\\", "spoke s1: the pattern ends with its escape character");
    assert_rule_refused("zone LIKE 'a' ESCAPE '!!'", "", "one character, or none (at '!!'");
}

Test(left, counts_characters_from_either_end)
{
    assert_truth("left(zone, 2) = 'né' AND left(zone, -1) = 'né' AND left(zone, 9) = zone", "zone=né€", "true");
    assert_truth("left(zone, 0) = '' AND left(zone, -9) = ''", "zone=né€", "true");
}

Test(prefixes, may_hold_one_another)
{
    const char *spokes = "a=n; a=ne; a=nd; a=s; a=~; a=nee";

    assert_routed("starts_with(town, spoke.a)", spokes, "town=ne", "0 1");
    assert_routed("town LIKE spoke.a", "a=n%; a=n_; a=%e; a=n; a=s%", "town=ne", "0 1 2");
}

/* The SHA-256 of "abc" starts with ba7816bf, and that of "1" with 6b86b273. */
Test(bucket, gives_the_results_by_which_rows_were_placed)
{
    assert_truth("bucket(zone, 1000) = 319 AND bucket(code, 1000) = 319", "zone=abc code=abc^", "true");
    assert_truth("bucket(id, 1000) = 619 AND bucket(price, 1000) = 619", "id=1 price=1.00", "true");
    assert_truth("bucket(id, 1) = 0", "", "null");
}

Test(bucket, refuses_what_would_not_be_stable)
{
    assert_rule_refused("bucket(weight, 2) = 0", "", "bucket() takes no floats");
    assert_rule_refused("bucket(id % 2, 2) = 0", "", "bucket() takes a column");
    assert_rule_refused("bucket(id, n) = 0", "", "the number of buckets cannot depend on the row");
    assert_rule_refused("bucket(id, spoke.n) = 0", "n=1; n=0", "spoke s1: the number of buckets must be from 1");
}
