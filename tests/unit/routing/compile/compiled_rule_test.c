#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

static void assert_check_says(const char *rule, const char *description, const char *expected)
{
    g_autoptr(TestSpokes) spokes = test_spokes_new(description);
    g_autoptr(GError) error = NULL;

    cr_assert_eq(rule_check(rule, "", spokes->spokes, spokes->count, &error), expected == NULL);
    cr_assert(expected == NULL || strstr(error->message, expected) != NULL, "%s", error != NULL ? error->message : "");
}

static uint64_t first_hash(const char *rule, const char *description)
{
    g_autoptr(TestSpokes) spokes = test_spokes_new(description);
    g_autofree uint64_t *hashes = g_new(uint64_t, spokes->count);

    rule_hashes(rule, "", spokes->spokes, spokes->count, hashes);
    return hashes[0];
}

Test(compiled_rules, send_every_row_everywhere_without_a_rule)
{
    assert_routed("", ";;", "id=?", "0 1 2");
}

Test(compiled_rules, send_nothing_when_there_are_no_spokes)
{
    assert_routed("id % spoke.a = spoke.b OR spoke.c = ANY(spoke.d) OR id = ANY(spoke.d)", "", "id=1", "");
}

Test(compiled_rules, know_each_spokes_name)
{
    assert_routed("zone = spoke.name", ";;;", "zone=s2", "2");
}

Test(compiled_rules, find_a_var_as_written_or_folded)
{
    assert_routed("zone = spoke.homeZone AND id = SPOKE.ID", "homeZone=n id=1; homeZone=s id=1", "zone=s id=1", "1");
}

Test(compiled_rules, list_the_columns_that_they_read_in_order)
{
    g_autoptr(CompiledRule) routes = test_rule_compile("zone = 'n' OR id = 1 OR zone = 's'", "", NULL);
    size_t count = 0;
    const uint32_t *columns = rule_columns(routes, &count);

    cr_assert(count == 2 && columns[0] == 0 && columns[1] == 3);
}

Test(compiled_rules, do_not_guess_at_an_absent_or_uncanonical_value)
{
    const char *const rows[] = {"n=?",  "n=",   "n=-",          "n=01",          "n=-0",
                                "n=+1", "n=1x", "n=2147483648", "n=-2147483649", "n=18446744073709551617"};

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        assert_routed("n = 1", ";", rows[i], "fails");
    }
    assert_routed("n = -2147483648", ";", "n=-2147483648 id=? zone=?", "0 1");
}

Test(rule_check, accepts_a_rule_without_knowing_its_columns)
{
    assert_check_says("anything = spoke.name OR other = ANY(spoke.list)", "list=[]; list=[a]", NULL);
    assert_check_says("", ";", NULL);
}

Test(rule_check, names_the_spoke_that_lacks_a_var)
{
    assert_check_says("id = spoke.shard", "shard=1; shrad=2",
                      "spoke s1 has no var shard (at \"spoke.shard\", character 6)\nhint: did you mean spoke.shrad?");
}

Test(rule_check, tells_lists_from_single_values)
{
    assert_check_says("id IN (spoke.ids)", "ids=[1]", "= ANY(spoke.ids)");
    assert_check_says("id = ANY(spoke.ids)", "ids=[1]; ids=2", "spoke s1 has a single value");
    assert_check_says("id = ANY(spoke.name)", ";", "spoke s0 has a single value");
}

Test(rule_hashes, ignore_what_does_not_change_the_rows)
{
    cr_assert_eq(first_hash("id != 1 AND zone = ANY(spoke.zones)", "zones=[n,s] other=1; zones=[a]"),
                 first_hash("ID<>1 and\n zone=any( spoke.zones ) -- why", "other=2 zones=[s,n]; zones=[b]"));
}

Test(rule_hashes, change_with_the_words_and_the_spokes_own_values)
{
    cr_assert_neq(first_hash("zone = 'n'", ";"), first_hash("zone = 'N'", ";"));
    cr_assert_neq(first_hash("zone = 'n'", ";"), first_hash("zone = n", ";"));
    cr_assert_neq(first_hash("zone = spoke.a", "a=n"), first_hash("zone = spoke.a", "a=s"));
    cr_assert_neq(first_hash("zone = ANY(spoke.a)", "a=[~]"), first_hash("zone = ANY(spoke.a)", "a=[]"));
    cr_assert_neq(first_hash("id BETWEEN spoke.a AND spoke.b", "a=1 b=2"),
                  first_hash("id BETWEEN spoke.a AND spoke.b", "a=2 b=1"));
}

Test(rule_hashes, stay_as_targets_have_stored_them)
{
    cr_assert_eq(first_hash("", ";"), UINT64_C(0xd8b791ea6e2a1087));
    cr_assert_eq(first_hash("\"zone\" IN ('n', spoke.name) AND id % 2 = ANY(spoke.ids)", "ids=[1,~]"),
                 UINT64_C(0x29aea9cd14adf341));
}
