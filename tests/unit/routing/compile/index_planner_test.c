#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

enum {
    RULES = 400,
    ROWS = 40,
    MAX_SPOKES = 24,
};

#define PICK(random, ...) pick(random, (const char *const[]){__VA_ARGS__, NULL})
#define INTEGERS \
    "~", "-9223372036854775807", "-3", "-1", "0", "1", "2", "3", "4", "5", "8", "900", "9223372036854775807"
#define NUMERICS \
    "~", "-Infinity", "-1.5", "0", "0.0000001", "0.0000002", "1.0", "1.50", "1.5", "10000000000000.5", "NaN"
#define TEXTS "~", "a", "ab", "b", "é", "long-prefix-1", "long-prefix-2"

static const char *pick(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, (gint32)g_strv_length((char **)choices))];
}

static void append_test(GString *rule, GRand *random)
{
    const char *key = PICK(random, "id", "id", "n", "id % 3", "id % n", "-n", "id % spoke.shards");
    const char *comparison = PICK(random, "=", "=", "=", "<>", "<", "<=", ">", ">=");
    const char *value = PICK(random, "spoke.a", "spoke.a", "spoke.b", "-spoke.b", "2", "n");

    switch (g_rand_int_range(random, 0, 10)) {
    case 0:
        g_string_append_printf(rule, "%s %s %s", value, comparison, key);
        break;
    case 1:
        g_string_append_printf(rule, "%s BETWEEN %s AND spoke.b", key, value);
        break;
    case 2:
        g_string_append_printf(rule, "%s %s", key, PICK(random, "= ANY(spoke.ids)", "IN (spoke.a, spoke.b, 1, n)"));
        break;
    case 3:
        g_string_append_printf(rule, "zone %s %s", comparison, PICK(random, "spoke.zone", "spoke.zone", "'b'"));
        break;
    case 4:
        g_string_append(rule, PICK(random, "spoke.a > 0", "n IS NULL", "spoke.a IN (id, n, 1)", "spoke.b IS NULL"));
        break;
    case 5:
        g_string_append(rule, PICK(random, "zone LIKE spoke.pattern", "starts_with(zone, spoke.zone)",
                                   "left(zone, 1) = spoke.zone", "bucket(zone, 3) = spoke.a",
                                   "(zone = spoke.zone OR n < spoke.b) IS TRUE"));
        break;
    case 6:
        g_string_append(rule, PICK(random, "n IS NOT DISTINCT FROM spoke.a", "spoke.b IS NOT DISTINCT FROM id"));
        break;
    case 7:
        g_string_append_printf(rule, "%s %s spoke.price",
                               PICK(random, "price", "price::float8", "-price", "price % 1.5"), comparison);
        break;
    default:
        g_string_append_printf(rule, "%s %s %s", key, comparison, value);
    }
}

static void append_condition(GString *rule, GRand *random, int depth)
{
    if (depth == 0) {
        append_test(rule, random);
        return;
    }
    const char *junction = PICK(random, " AND ", " OR ");
    g_string_append(rule, PICK(random, "(", "(", "(", "NOT ("));
    for (int more = g_rand_int_range(random, 1, 4); more >= 0; more--) {
        append_condition(rule, random, g_rand_int_range(random, 0, depth));
        g_string_append(rule, more > 0 ? junction : ")");
    }
}

static char *random_spoke(GRand *random)
{
    const char *a = PICK(random, "~", "0", "1", "1", "2");
    const char *b = PICK(random, INTEGERS);
    const char *ids = PICK(random, "", "1", "0,1,1", "2,~", "-1,3,900");
    const char *pattern = PICK(random, TEXTS, "a%", "%b", "a_", "long-prefix-1%", "\xff%", "a\xff%");
    const char *price = PICK(random, NUMERICS);

    return g_strdup_printf("a=%s b=%s ids=[%s] shards=2 pattern=%s price=%s zone=%s", a, b, ids, pattern, price,
                           PICK(random, TEXTS));
}

static char *random_row(GRand *random)
{
    const char *id = PICK(random, INTEGERS, "6", "-9223372036854775808");
    const char *n = PICK(random, "~", "-1", "0", "1", "2", "3");
    const char *price = PICK(random, NUMERICS, "1", "2");

    return g_strdup_printf("id=%s n=%s price=%s zone=%s", id, n, price,
                           PICK(random, TEXTS, "aa", "long-prefix-11", "\xff\xff", "a\xff"));
}

/* A spoke that is compiled alone has nothing to look up. NULL if the row fails for any. */
static GArray *evaluate_each(const GPtrArray *alone, const char *row)
{
    g_autoptr(GArray) spokes = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < alone->len; i++) {
        SpokeSet set;
        if (!test_rule_match(alone->pdata[i], row, &set)) {
            return NULL;
        }
        g_array_append_vals(spokes, &i, set.count);
    }
    return g_steal_pointer(&spokes);
}

static bool same_spokes(SpokeSet set, const GArray *expected)
{
    return set.count == expected->len &&
           (set.count == 0 || memcmp(set.spokes, expected->data, set.count * sizeof *set.spokes) == 0);
}

static void check_rows(GRand *random, const char *rule, CompiledRule *together, const GPtrArray *alone)
{
    g_autoptr(GArray) expected_before = NULL;
    SpokeSet before = {0};

    for (int i = 0; i < ROWS; i++) {
        g_autofree char *row = random_row(random);
        GArray *expected = evaluate_each(alone, row);
        SpokeSet set = {0};
        const bool matched = test_rule_match(together, row, &set);

        if (matched != (expected != NULL) || (matched && !same_spokes(set, expected))) {
            cr_assert_fail("%s differs for %s", rule, row);
        }
        if (expected_before != NULL && !same_spokes(before, expected_before)) {
            cr_assert_fail("%s spoiled the set before that of %s", rule, row);
        }
        g_clear_pointer(&expected_before, g_array_unref);
        expected_before = expected;
        before = set;
    }
}

Test(index_planner, agrees_with_evaluating_each_spoke_and_keeps_the_previous_set_valid)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int i = 0; i < RULES; i++) {
        g_autoptr(GString) rule = g_string_new(NULL);
        g_autoptr(GString) spokes = g_string_new(NULL);
        g_autoptr(GPtrArray) alone = g_ptr_array_new_with_free_func((GDestroyNotify)compiled_rule_free);

        append_condition(rule, random, i % 4);
        for (int more = g_rand_int_range(random, 0, MAX_SPOKES); more >= 0; more--) {
            g_autofree char *spoke = random_spoke(random);
            g_ptr_array_add(alone, test_rule_compile(rule->str, spoke, NULL));
            g_string_append_printf(spokes, "%s%s", spoke, more > 0 ? ";" : "");
        }
        g_autoptr(CompiledRule) together = test_rule_compile(rule->str, spokes->str, NULL);
        cr_assert_not_null(together, "%s", rule->str);
        check_rows(random, rule->str, together, alone);
    }
}

Test(index_planner, lists_a_spoke_once_however_many_alternatives_match)
{
    assert_routed("id = ANY(spoke.ids) OR n = spoke.a OR zone = spoke.name", "ids=[2] a=0; ids=[1,1] a=5; ids=[1] a=0",
                  "id=1 n=5 zone=s0", "0 1 2");
}

Test(index_planner, tells_open_limits_from_closed_ones)
{
    const char *spokes = "low=0 high=10; low=10 high=20; low=20 high=10; low=~ high=30; low=10 high=10";

    assert_routed("id BETWEEN spoke.low AND spoke.high", spokes, "id=10", "0 1 4");
    assert_routed("id >= spoke.low AND id < spoke.high", spokes, "id=10", "1");
    assert_routed("spoke.low < id AND spoke.high >= id", spokes, "id=10", "0");
    assert_routed("id NOT BETWEEN spoke.low AND spoke.high", spokes, "id=31", "0 1 2 3 4");
}

Test(index_planner, looks_up_every_kind_of_key)
{
    const char *spokes = "n=1 ns=[1,4] text=a pattern=a%x day=2030-01-01 level=low; "
                         "n=2 ns=[2] text=b pattern=b_ day=2030-01-02 level=mid; "
                         "n=3 ns=[3] text=c pattern=c day=2030-01-03 level=high";
    const char *const rules[] = {
        "price = ANY(spoke.ns)",
        "ratio BETWEEN spoke.n AND spoke.n",
        "code = spoke.text",
        "level BETWEEN spoke.level AND spoke.level",
        "stamp >= spoke.day::date AND stamp <= spoke.day::date",
        "instant::date = spoke.day",
        "left(town, 1) = spoke.text",
        "town LIKE spoke.pattern",
        "starts_with(code, spoke.text)",
        "bucket(uuid, 4) = ANY(spoke.ns)",
        "coalesce(zone, 'a') = spoke.text",
        "spoke.text IS NOT DISTINCT FROM zone",
        "(level = spoke.level) IS TRUE",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        cr_assert_eq(test_rule_max_spokes(rules[i], spokes), 1, "%s", rules[i]);
    }
    cr_assert_eq(test_rule_max_spokes("zone <> spoke.text", spokes), 3);
}
