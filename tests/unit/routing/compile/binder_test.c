#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

Test(binder, reads_a_var_as_the_type_that_it_is_compared_with)
{
    assert_routed("id = spoke.code", "code=007; code=8", "id=7", "0");
    assert_routed("zone = spoke.code", "code=007; code=7", "zone=7", "1");
    assert_routed("spoke.code IN ('07', 9)", "code=7; code=8", "", "0");
    assert_routed("spoke.everything OR id = -spoke.code", "everything=true code=1; everything=false code=2", "id=-1",
                  "0");
}

Test(binder, suggests_the_nearest_column_as_a_rule_spells_it)
{
    assert_rule_refused("id = 1 OR zome = 'n'", "",
                        "public.item has no column zome (at \"zome\", character 11)\nhint: did you mean zone?");
    assert_rule_refused("mixed_case = 'n'", "", "did you mean \"Mixed Case\"?");
}

Test(binder, refuses_to_mix_types)
{
    assert_rule_refused("zone = 1", "",
                        "expected text, but this is an integer (at \"1\", character 8)\nhint: write '1'");
    assert_rule_refused("zone % 2 = 0", "", "expected an integer or a numeric, but this is text");
    assert_rule_refused("weight % 2 = 0", "", "but this is a float");
    assert_rule_refused("day = 20300101", "", "expected a date, but this is an integer");
    assert_rule_refused("coalesce(level, zone) IS NULL", "", "expected a label of public.grade, but this is text");
    assert_rule_refused("uuid IN (zone)", "", "expected a uuid");
    assert_rule_refused("NOT NOT id", "", "expected a condition");
    assert_rule_refused("id = ANY(ARRAY['1'])", "", "an ARRAY[...] of strings is text");
}

Test(binder, refuses_other_column_types_by_name)
{
    assert_rule_refused("json IS NULL", "", "columns of type jsonb are not supported in rules");
}

Test(binder, compares_text_only_as_far_as_the_collation_goes_by_bytes)
{
    assert_truth("town = 'a' AND town <> zone AND town IN ('a') AND loose IS NULL", "town=a zone=b", "true");
    assert_rule_refused("zone < town", "", "cannot be ordered exactly under the collation en_US (at \"town\"");
    assert_rule_refused("town NOT BETWEEN 'a' AND 'b'", "", "cannot be ordered exactly");
    assert_rule_refused("spoke.name < 'm'", ";", "without a column's collation");
    assert_rule_refused("loose IN ('a')", "", "nondeterministic collation ignore_case");
    assert_rule_refused("left(coalesce(zone, town), 1) < 'a'", "", "under the collation en_US");
    assert_rule_refused("id::text < '5'", "", "without a column's collation");
    assert_rule_refused("zone < 'a'::title", "", "under the collation en_US");
    assert_rule_refused("loose LIKE 'a'", "", "nondeterministic");
    assert_rule_refused("starts_with(zone, loose)", "", "nondeterministic");
    assert_rule_refused("bucket(loose, 2) = 0", "", "nondeterministic");
}

Test(binder, names_the_spoke_whose_var_cannot_be_read)
{
    assert_rule_refused("id = ANY(spoke.ids)", "ids=[1]; ids=[2,x]",
                        "spoke s1: cannot read a value as bigint (at \"spoke.ids\", character 10): invalid input: x");
}

Test(binder, keeps_the_code_of_the_readers_error)
{
    g_autoptr(GError) error = NULL;

    cr_assert_null(test_rule_compile("zone = 'unreachable'", "", &error));
    cr_assert(error_is(error, ERROR_RETRY));
}

Test(binder, refuses_arithmetic_that_would_fail_for_every_row)
{
    assert_rule_refused("id % 0 = 1", "", "division by zero");
    assert_rule_refused("id % spoke.shards = 1", "shards=2; shards=0", "spoke s1: division by zero");
    assert_rule_refused("id = -spoke.a", "a=1; a=-9223372036854775808", "spoke s1: the result is out of range");
}
