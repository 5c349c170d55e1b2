#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

Test(expression, compares_integers_by_value_from_either_side)
{
    assert_truth("id < 10 AND id <= 9 AND id = 9 AND id >= 9 AND id > -10 AND id <> 8 AND id != 10", "id=9", "true");
    assert_truth("10 > id AND 9 >= id AND 8 < id AND n > id", "id=9 n=10", "true");
    assert_truth("id < 9 OR id > 9 OR id <> 9 OR 9 < id", "id=9", "false");
}

Test(expression, compares_a_narrow_column_with_a_wide_constant)
{
    assert_truth("small < 4294967296 AND small <> 65537", "small=1", "true");
    assert_routed("small < spoke.high", "high=70000; high=1", "small=1", "0");
    assert_truth("id = -9223372036854775808", "id=-9223372036854775808", "true");
}

Test(expression, orders_text_by_its_bytes)
{
    assert_truth("zone > 'Z' AND zone > 'a' AND zone < 'abc' AND zone < 'é'", "zone=ab", "true");
    assert_truth("zone = '' AND zone <> ' '", "zone=", "true");
}

Test(expression, uses_three_valued_logic)
{
    assert_truth("id = 1", "", "null");
    assert_truth("id = NULL", "id=1", "null");
    assert_truth("id = 1 AND n = 1", "n=1", "null");
    assert_truth("id = 1 AND n = 1", "n=2", "false");
    assert_truth("id = 1 OR n = 1", "n=1", "true");
    assert_truth("id = 1 OR n = 1", "n=2", "null");
    assert_truth("id IS NULL AND n IS NOT NULL AND (id = 1 AND TRUE) IS NULL", "n=2", "true");
    assert_truth("NULL OR FALSE", "", "null");
}

Test(expression, gives_null_for_a_value_missing_from_a_list_with_a_null)
{
    assert_truth("id IN (1, NULL)", "id=1", "true");
    assert_truth("id IN (1, NULL)", "id=2", "null");
    assert_truth("id NOT IN (1, n)", "id=2", "null");
    assert_truth("id <> ALL(ARRAY[1, n])", "id=2 n=3", "true");
    assert_routed("id <> ALL(spoke.ids)", "ids=[1,~]; ids=[1]; ids=[2]", "id=2", "1");
}

Test(expression, gives_false_for_null_in_an_empty_list)
{
    assert_truth("id = ANY('{}')", "", "false");
    assert_routed("id <> ALL(spoke.ids)", "ids=[]; ids=[1]; ids=[~]", "", "0");
}

Test(expression, includes_both_ends_of_between_in_the_order_given)
{
    assert_truth("id BETWEEN 1 AND 1", "id=1", "true");
    assert_truth("id BETWEEN 2 AND 0", "id=1", "false");
    assert_truth("id NOT BETWEEN 2 AND NULL", "id=1", "true");
    assert_truth("id NOT BETWEEN 0 AND NULL", "id=1", "null");
}

Test(expression, gives_a_remainder_the_sign_of_the_dividend)
{
    assert_truth("id % 3 = -1 AND id % -3 = -1 AND -id % -3 = 1", "id=-7", "true");
    assert_truth("id % -1 = 0", "id=-9223372036854775808", "true");
}

Test(expression, fails_where_postgres_raises_an_error)
{
    assert_truth("id % n = 0", "id=1 n=0", "fails");
    assert_truth("id % n = 0", "n=0", "null");
    assert_truth("id % n = NULL", "id=1 n=0", "null");
    assert_truth("id % n IN (NULL)", "id=1 n=0", "null");
    assert_truth("-small > 0", "small=-32768", "fails");
    assert_truth("-n > 0", "n=-32768", "true");
    assert_truth("-id > 0", "id=-9223372036854775808", "fails");
}

Test(expression, does_not_fail_when_another_term_decides)
{
    assert_truth("n <> 0 AND id % n = 0", "id=1 n=0", "false");
    assert_truth("id % n = 0 OR n = 0", "id=1 n=0", "true");
    assert_routed("n > spoke.least AND id % n = 0", "least=0; least=1; least=2", "id=1 n=0", "");
}

Test(expression, takes_the_ends_of_a_symmetric_range_in_either_order)
{
    assert_truth("id BETWEEN SYMMETRIC 2 AND 0 AND id NOT BETWEEN ASYMMETRIC 2 AND 0", "id=1", "true");
    assert_truth("id BETWEEN SYMMETRIC 2 AND NULL", "id=1", "null");
}

Test(expression, sees_nulls_with_is_and_coalesce)
{
    assert_truth("flag IS UNKNOWN AND flag IS NOT TRUE AND flag IS NOT FALSE AND flag ISNULL", "", "true");
    assert_truth("flag IS FALSE AND NOT flag AND flag < TRUE AND flag NOTNULL", "flag=f", "true");
    assert_truth("id IS NOT DISTINCT FROM n AND id IS DISTINCT FROM 1", "", "true");
    assert_truth("coalesce(id, n, 1.5) = 1.5 AND coalesce(id, small, 3) = 2", "small=2", "true");
    assert_truth("coalesce(id, id % n) = 1", "id=1 n=0", "true");
}
