#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

Test(casts, compare_a_real_as_a_double_unless_the_constant_becomes_a_real)
{
    assert_truth("ratio = '0.1' AND ratio = 0.1::real AND ratio IN (0.1, 0.2) AND ratio = ANY('{0.1}')", "ratio=0.1",
                 "true");
    assert_truth("ratio = 0.1 OR ratio IN (0.1) OR ratio = ANY(ARRAY[0.1, 0.2]) OR ratio = weight",
                 "ratio=0.1 weight=0.1", "false");
    assert_truth("ratio <> 16777217 AND ratio = coalesce(16777217, ratio)", "ratio=1.6777216e+07", "true");
    assert_truth("id = weight AND id <> 9007199254740992.0", "id=9007199254740993 weight=9.007199254740992e+15",
                 "true");
}

Test(casts, order_the_special_floats_as_postgres_does)
{
    assert_truth("weight = 0 AND weight = -weight", "weight=-0", "true");
    assert_truth("weight = ratio AND -weight > 'Infinity' AND weight = price", "weight=NaN ratio=NaN price=NaN",
                 "true");
}

Test(casts, round_and_fail_as_casts_do)
{
    assert_truth("price::int = -3 AND weight::int = 2 AND flag::int = 1", "price=-2.5 weight=2.5 flag=t", "true");
    assert_truth("id::smallint = 0", "id=32768", "fails");
    assert_truth("price::bigint = 0", "price=9223372036854775807.5", "fails");
    assert_truth("weight::real = 0", "weight=1e-300", "fails");
    assert_rule_refused("id = ANY(spoke.ids::bigint[]::smallint[])", "ids=[1]; ids=[40000]",
                        "spoke s1: the result is out of range");
}

Test(casts, round_a_numeric_of_any_length_to_a_float)
{
    g_autofree char *zeros = g_strnfill(2000, '0');
    g_autofree char *above_a_tie = g_strdup_printf("price=9007199254740993.%s1", zeros);
    g_autofree char *huge = g_strdup_printf("price=1%s", zeros);

    assert_truth("price::float8 = 9007199254740994", above_a_tie, "true");
    assert_truth("price::float8 > 0", huge, "fails");
}

Test(casts, ignore_padding_unless_text_or_like_sees_it)
{
    assert_truth("code = 'a ' AND code = town AND code <> zone AND code::text = 'a'", "code=a^^^ town=a^ zone=a^",
                 "true");
    assert_truth("code LIKE 'a___' AND code NOT LIKE 'a' AND left(code, 2) = 'a' AND code < 'a\t'", "code=a^^^",
                 "true");
    assert_truth("code = ANY('{\"a \"}') AND code <> ALL(ARRAY['a '])", "code=a^^^", "true");
}

Test(casts, give_any_column_as_text)
{
    assert_truth(
        "id::text LIKE '-1%' AND price::text = '1.50' AND price = 1.5 AND flag::text = 'true' AND level::text = 'mid'",
        "id=-12 price=1.50 flag=t level=mid", "true");
}

Test(casts, refuse_the_casts_that_rules_lack)
{
    assert_rule_refused("zone::int = 1", "", "cast from text to integer is not supported in rules (at \"int\"");
    assert_rule_refused("weight::numeric = 1", "", "cast from double precision to numeric");
    assert_rule_refused("zone::char = 'a'", "", "only a literal or a var can be cast to bpchar(1)");
}

Test(enums, are_ordered_as_declared)
{
    assert_truth("level > 'low' AND level < 'high'::grade AND level = public.grade 'mid'", "level=mid", "true");
    assert_routed("level >= spoke.floor", "floor=low; floor=high; floor=mid", "level=mid", "0 2");
    assert_rule_refused("level = 'hihg'", "", "the enum has no label \"hihg\"\nhint: did you mean 'high'?");
}

Test(enums, need_a_new_label_only_for_its_order)
{
    assert_truth("level <> 'low' AND level NOT IN ('mid', 'high') AND level IS NOT NULL", "level=new", "true");
    assert_truth("level > 'low' OR id = 1", "level=new id=1", "true");
    assert_truth("level > 'low'", "level=new", "fails");
}
