#include "tests/unit/routing/rule_fixture.h"

#include <criterion/criterion.h>

static char *repeated(const char *before, const char *middle, const char *after, int times)
{
    GString *rule = g_string_new(NULL);

    for (int i = 0; i < times; i++) {
        g_string_append(rule, before);
    }
    g_string_append(rule, middle);
    for (int i = 0; i < times; i++) {
        g_string_append(rule, after);
    }
    return g_string_free(rule, FALSE);
}

Test(syntax, binds_operators_as_tightly_as_postgres_does)
{
    assert_truth("TRUE OR TRUE AND FALSE", "", "true");
    assert_truth("NOT FALSE AND FALSE", "", "false");
    assert_truth("NOT id = 1 IS NULL", "", "false");
    assert_truth("id BETWEEN 1 AND 2 AND n = 3", "id=1 n=3", "true");
    assert_truth("FALSE = id IN (1)", "id=2", "true");
    assert_truth("id % 7 % 4 = 1", "id=12", "true");
}

Test(syntax, folds_the_case_of_unquoted_words_only)
{
    assert_truth("ZONE = 'N' aNd \"Mixed Case\" iS nOt NuLl", "zone=N Mixed=x", "true");
    assert_rule_refused("\"ZONE\" = 'n'", "", "did you mean zone?");
}

Test(syntax, reads_doubled_quotes_and_leaves_backslashes)
{
    assert_truth("zone = 'it''s\\'", "zone=it's\\", "true");
}

Test(syntax, skips_comments)
{
    assert_truth("id /* a /* nested */ one */ =--1\n 2", "id=2", "true");
    assert_rule_refused("id = 1 /* open", "", "the comment is never closed");
    assert_rule_refused(" -- nothing", "", "expected a value");
}

Test(syntax, splits_a_sign_from_an_operator_where_postgres_does)
{
    assert_truth("id=-1 AND id<>-2 AND id = - - -1", "id=-1", "true");
    assert_rule_refused("id%-2 = 0", "", "put a space before the minus sign");
}

Test(syntax, reads_array_literals)
{
    assert_truth("zone = ANY(' { a , \"b,\\\"\" } ')", "zone=b,\"", "true");
    assert_truth("zone = ANY('{ a , b }')", "zone=a", "true");
    assert_truth("zone = ANY('{null}')", "zone=null", "null");
    assert_truth("zone = ANY('{\"null\"}') AND zone = SOME('{nul\\l}')", "zone=null", "true");
}

Test(syntax, refuses_malformed_array_literals)
{
    const char *const arrays[] = {"", "a", "{", "{a", "{a,}", "{,a}", "{\"a}", "{a\"b\"}", "{{a}}", "{a}b", "{a\\"};

    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        g_autofree char *rule = g_strdup_printf("zone = ANY('%s')", arrays[i]);
        assert_rule_refused(rule, "", "expected an array of one dimension");
    }
}

Test(syntax, points_at_the_offending_word_counting_characters)
{
    assert_rule_refused("zone = 'é' n", "", "expected AND, OR or the end of the rule (at \"n\", character 12)");
    assert_rule_refused("(id = 1", "", "expected \")\" (at the end of the rule, character 8)");
    assert_rule_refused("zone = 'n", "", "the quote is never closed (at 'n, character 8)");
    assert_rule_refused("id = 1 = TRUE", "", "character 8");
    assert_rule_refused("id = 1and TRUE", "", "character 6");
    assert_rule_refused("zone = '\xff'", "", "not valid UTF-8 (at character 9)");
}

Test(syntax, names_what_it_does_not_support)
{
    assert_rule_refused("zone NOT ILIKE 'n%'", "", "ILIKE is not supported in rules");
    assert_rule_refused("zone LIKE ANY('{n%}')", "", "LIKE with a list is not supported");
    assert_rule_refused("startswith(zone, 'n')", "", "did you mean starts_with()?");
    assert_rule_refused("left(zone) = 'n'", "", "left() takes 2 arguments");
    assert_rule_refused("day < now()", "", "now() cannot be used in a rule, because its value changes");
    assert_rule_refused("day < CURRENT_DATE", "", "current_date cannot be used in a rule, because its value changes");
    assert_rule_refused("day < interval '1 day'", "", "the type interval is not supported");
    assert_rule_refused("lower(zone) = 'n'", "", "lower() is not supported in rules (");
    assert_rule_refused("id + 1 = 2", "", "the operator + is not supported");
    assert_rule_refused("id IN (SELECT 1)", "", "subqueries are not supported");
    assert_rule_refused("id < ANY('{1}')", "", "< ANY is not supported");
    assert_rule_refused("zone = E'n'", "", "strings with a prefix");
}

Test(syntax, does_not_take_a_reserved_word_for_a_column)
{
    assert_rule_refused("user = 'n'", "", "a column of that name is written \"user\"");
}

Test(syntax, accepts_long_chains_and_lists)
{
    g_autofree char *any = repeated("id = spoke.a OR ", "n = spoke.a", "", 5000);
    g_autofree char *all = repeated("id = spoke.a AND ", "n >= spoke.a", "", 5000);
    g_autoptr(GString) list = g_string_new("id IN (spoke.a");

    for (int i = 0; i < 10000; i++) {
        g_string_append_printf(list, ", %d", 10 + 2 * i);
    }
    g_string_append(list, ")");
    assert_routed(any, "a=1; a=2; a=3", "id=1 n=3", "0 2");
    assert_routed(all, "a=1; a=1; a=1; a=2", "id=1 n=3", "0 1 2");
    assert_routed(list->str, "a=1; a=2; a=3", "id=2", "1");
    assert_routed(list->str, "a=1; a=2; a=3", "id=20008", "0 1 2");
}

Test(syntax, refuses_every_kind_of_deep_nesting)
{
    const char *const shapes[][3] = {
        {"(", "TRUE", ")"},  {"NOT ", "TRUE", ""},     {"- ", "id", ""},
        {"", "id", " % id"}, {"", "id", " IS NULL"},   {"id IN (", "1", ")"},
        {"", "id", "::int"}, {"coalesce(", "id", ")"}, {"CAST(", "id", " AS int)"},
    };
    g_autofree char *deep = repeated("(id = spoke.a OR ", "FALSE", ")", 150);

    assert_routed(deep, "a=1; a=2; a=3", "id=2", "1");
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_autofree char *rule = repeated(shapes[i][0], shapes[i][1], shapes[i][2], 20000);
        assert_rule_refused(rule, "", "nested more than 200 levels deep");
    }
}

Test(syntax, refuses_an_array_in_endless_parentheses)
{
    g_autofree char *array = repeated("(", "'{}'", ")", 20000);
    g_autofree char *rule = g_strconcat("id = ANY", array, NULL);

    assert_rule_refused(rule, "", "nested more than 200 levels deep");
}

Test(syntax, refuses_nested_comparisons_that_would_take_exponential_time)
{
    g_autofree char *rule = repeated("(", "id = 1", ") BETWEEN FALSE AND TRUE", 60);

    assert_rule_refused(rule, "", "only a value can be tested");
    assert_rule_refused("flag BETWEEN SYMMETRIC (id = 1) AND TRUE", "", "only a value can be tested");
}

Test(syntax, refuses_a_rule_of_more_than_a_mebibyte)
{
    g_autofree char *rule = repeated("TRUE OR ", "TRUE", "", 1 << 17);

    assert_rule_refused(rule, "", "longer than 1048576 bytes");
}

Test(syntax, survives_a_rule_cut_off_anywhere)
{
    const char rule[] =
        "NOT (\"zone\" = ANY(ARRAY['é', spoke.name]) /* c */ OR -id % 2 NOT BETWEEN 1e1 AND .5) "
        "AND n <> ALL('{1}') AND id NOT IN (1, 2) IS NOT NULL OR zone = ANY(spoke.zones) "
        "OR CAST(left(code, 1) AS pg_catalog.text) NOT LIKE char(2) 'a' ESCAPE '!' IS NOT DISTINCT FROM flag "
        "OR stamp = ANY(CAST(('{}'::timestamp(0) with time zone[]) AS date[])) OR price > '1'::numeric(3, 1)";

    for (size_t length = 0; length < sizeof rule; length++) {
        g_autofree char *start = g_strndup(rule, length);
        g_autoptr(GError) error = NULL;
        g_autoptr(CompiledRule) routes = test_rule_compile(start, "zones=[n]", &error);

        cr_assert(routes != NULL ? error == NULL : error_is(error, ERROR_CONFIG));
    }
}

Test(syntax, says_how_to_write_what_other_languages_allow)
{
    assert_rule_refused("id == 1", "", "write =");
    assert_rule_refused("item.id = 1", "", "write a column without its table");
}
