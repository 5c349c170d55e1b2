#include "tests/unit/import/support.h"

static Imported import_clause(const char *clause, const char *formula)
{
    g_autofree char *text = g_strdup_printf("REPLICAT r\nMAP a.b, TARGET a.b, %s%s);", clause, formula);

    return IMPORT("r.prm", text);
}

static void assert_rule(const char *filter, const char *rule)
{
    g_autofree char *expected = g_strdup_printf("a.b where=(%s)", rule);

    assert_tables(import_clause("FILTER (", filter), expected);
}

static void assert_no_rule(const char *filter, const char *reason)
{
    assert_left_out(import_clause("FILTER (", filter), reason, "");
}

static void assert_map(const char *formula, const char *sql)
{
    g_autofree char *expected = g_strdup_printf("a.b c:=(%s)", sql);

    assert_tables(import_clause("COLMAP (USEDEFAULTS, c = ", formula), expected);
}

Test(translate, a_filter_is_true_where_it_is_not_zero)
{
    assert_rule("n", "n <> 0");
    assert_rule("n \\ 4 AND NOT (a = 1 OR b != 2)", "n % 4 <> 0 AND NOT (a = 1 OR b <> 2)");
    assert_rule("@STREQ (s, 'x ') = 0", "NOT (s::bpchar = 'x')");
    assert_rule("1 = @VALONEOF (n, 1, -2)", "n IN (1, -2)");
    assert_rule("@STRCMP (s, 'x')", "NOT (s::bpchar = 'x')");
    assert_rule("@STRNCMP (s, 'abc', 2) = 0", "left(s, 2)::bpchar = 'ab'");
    assert_rule("0", "FALSE");
}

Test(translate, tests_for_null_and_presence_know_that_rows_are_whole)
{
    assert_tables(import_clause("WHERE (", "a = @PRESENT AND a <> @NULL AND (b = @NULL OR b = @ABSENT)"),
                  "a.b where=(a IS NOT NULL AND b IS NULL)");
    assert_rule("@COLTEST (a, PRESENT) AND @COLTEST (b, NULL, MISSING)", "a IS NOT NULL AND b IS NULL");
    assert_rule("@STREQNULL (a, b)", "a::bpchar IS NOT DISTINCT FROM b::bpchar");
}

Test(translate, arithmetic_on_constants_is_done_or_moved)
{
    assert_rule("n > @COMPUTE (2 * (3 + 4) - 10 / 5)", "n > 12");
    assert_rule("@COMPUTE (n * 100 + 50) >= 1050", "n >= 10");
    assert_rule("10 - n > 3 AND -2 * m < 6 AND 007 < k", "n < 7 AND m > -3 AND k > 7");
    assert_rule("n / 4 + .5 <= 1 AND m * -0.2 < 1.5 AND 10 / 4 < k", "n <= 2 AND m > -7.5 AND k > 2.5");
    assert_rule("@COMPUTE (paid - due) < 0", "paid < due");
    assert_no_rule("10 / n > 3", "a rule cannot use / in this way");
    assert_no_rule("n / 0 > 3", "a rule cannot use / in this way");
    assert_no_rule("n * 0 > 3", "a rule cannot use * in this way");
    assert_no_rule("n / 900000000000000000 > 900000000000000000", "a rule cannot use / in this way");
    assert_no_rule("@COMPUTE (price * amount) > 10000", "a rule cannot use *");
}

#define THIRDS "3333333333333333333333333333333333333333"

Test(translate, a_quotient_without_an_end_has_more_digits_than_any_number)
{
    assert_rule("n * 3 >= 10 AND m * 3 < 10", "n > 3." THIRDS " AND m <= 3." THIRDS);
    assert_rule("n * 3 > -10 AND m * 30 <= -1", "n >= -3." THIRDS " AND m < -0.03" THIRDS);
    assert_rule("n * 3 = 10 OR m * 3 <> 10", "n <> n OR m = m");
}

Test(translate, upper_case_becomes_a_list_of_spellings)
{
    assert_rule("@STREQ (@STRUP (s), 'E-U')", "s::bpchar IN ('E-U', 'e-U', 'E-u', 'e-u')");
    assert_rule("@VALONEOF (@STRUP (s), 'Y', '1') AND @STRUP (t) <> 'N'",
                "s IN ('Y', 'y', '1') AND NOT (t IN ('N', 'n'))");
    assert_no_rule("@STREQ (@STRUP (s), 'NORTHEAST')", "a rule cannot use @STRUP");
    assert_no_rule("@STREQ (@STRUP (s), '\xc3\x89')", "a rule cannot use @STRUP");
    assert_no_rule("@STREQ (@STRUP (s), 'eu')", "a rule cannot use @STRUP");
}

Test(translate, string_functions_become_left_and_like)
{
    assert_rule("@STREQ (@STREXT (s, 1, 2), 'ab')", "left(s, 2)::bpchar = 'ab'");
    assert_rule("@STREQ (@STREXT (s, 3, 4), 'a_')", "s LIKE '__a\\_%'");
    assert_rule("@STRFIND (s, '5%') AND @STRFIND (t, 'x') = 1", "s LIKE '%5\\%%' AND t LIKE 'x%'");
    assert_rule("@STRFIND (s, 'x', 2) < 1", "NOT (s LIKE '_%x%')");
    assert_rule("@STRLEN (s) > 2 OR @STRLEN (t) = 1", "s LIKE '___%' OR t LIKE '_%' AND NOT (t LIKE '__%')");
}

Test(translate, a_choice_in_a_filter_becomes_logic)
{
    assert_rule("@IF (n > 1, 1, 0)", "(n > 1) IS TRUE");
    assert_rule("@CASE (s, 'a', 0, 1) = 1", "(s = 'a') IS NOT TRUE");
    assert_rule("@EVAL (n > 9, m, 0) > 2", "(n > 9) IS TRUE AND m > 2");
}

Test(translate, text_is_in_order_only_with_the_collation_c)
{
    assert_rule("@STRCMP (s, 'm') > -1 AND @STRNCMP ('m', t, 1) = 1", "s::bpchar >= 'm' AND left(t, 1)::bpchar < 'm'");
    assert_noted(import_clause("WHERE (", "s > 'm'"), "r.prm:2: the rule puts text in order");
}

Test(translate, a_date_loses_its_colon)
{
    assert_rule("d >= '2020-01-31:08:00:00'", "d >= '2020-01-31 08:00:00'");
}

Test(translate, what_a_rule_cannot_say_leaves_the_table_out)
{
    assert_no_rule("@RANGE (1, 3, id)", "r.prm:2: left out a.b: @RANGE shares rows out");
    assert_no_rule("@NUMSTR (s) > 1", "a rule cannot use @NUMSTR");
    assert_no_rule("@STREQ (@GETENV ('GGHEADER', 'OPTYPE'), 'INSERT')", "a rule cannot use @GETENV");
    assert_no_rule("@BEFORE (n) <> n", "nothing like @BEFORE");
    assert_no_rule("lookup.n = 1", "nothing like @GETVAL");
    assert_no_rule("@STREQ (s)", "@STREQ cannot have 1 arguments");
    assert_no_rule("@STREQ (s, '\\u00e9')", "escape sequence");
    assert_no_rule("n > 1, RAISEERROR 21000", "RAISEERROR");
}

Test(translate, filters_must_treat_inserts_and_updates_alike_and_hold_back_no_delete)
{
    assert_rule("n > 1), FILTER (m > 2", "n > 1 AND m > 2");
    assert_rule("ON INSERT, ON UPDATE, n > 1), FILTER (n > 1, IGNORE INSERT, IGNORE UPDATE", "n > 1");
    assert_rule("IGNORE DELETE, n > 1", "n > 1");
    assert_rule("ON INSERT, ON UPDATE, n > 1), FILTER (m > 2", "n > 1 AND m > 2");
    assert_no_rule("ON DELETE, n > 1", "treats inserts, updates and deletes differently");
    assert_no_rule("IGNORE INSERT, n > 1", "treats inserts, updates and deletes differently");
    assert_no_rule("ON UPDATE, n > 1", "treats inserts, updates and deletes differently");
}

/* The system tests check what PostgreSQL computes from these functions. */
Test(translate, a_map_is_sql)
{
    assert_map("@STRCAT (@STRUP (a), ' ', b)", "upper(a::text) || ' ' || b::text");
    assert_map("@COMPUTE ((a - -1) * b / (c + 2))", "(a - (-1))::numeric * b / (c + 2)");
    assert_map("@CASE (s, 'a', 1, 'b', 2)", "CASE WHEN s = 'a' THEN 1 WHEN s = 'b' THEN 2 ELSE NULL END");
    assert_map("@IF (@COLTEST (a, MISSING), @COLSTAT (MISSING), a)", "a");
    assert_map("@COLSTAT (NULL)", "NULL");
    assert_map("'a: #\"b'", "'a: #\"b'");
    assert_map("@DATE ('YYYYMMDD', 'YYYY-MM-DD:HH:MI:SS', d)",
               "to_char(to_timestamp(d::text, 'YYYY-MM-DD:HH24:MI:SS')::timestamp, 'YYYYMMDD')");
}

Test(translate, the_commit_time_becomes_the_time_of_writing)
{
    assert_noted(import_clause("COLMAP (USEDEFAULTS, c = ", "@GETENV ('GGHEADER', 'COMMITTIMESTAMP')"),
                 "r.prm:2: dropped the commit time");
}

Test(translate, what_a_map_cannot_know_leaves_the_table_out)
{
    const char *const formulas[] = {
        "@GETENV ('GGHEADER', 'OPTYPE')",    "@TOKEN ('host')",         "@COLSTAT (MISSING)", "@STRNUM (n, RIGHT)",
        "@DATE ('YYYY-MM-DD', 'YYMMDD', d)", "@DATE ('JUL', 'YYYY', d)"};

    for (size_t i = 0; i < G_N_ELEMENTS(formulas); i++) {
        assert_left_out(import_clause("COLMAP (USEDEFAULTS,\n c = ", formulas[i]), "r.prm:3: left out a.b", "");
    }
}

Test(translate, an_expression_that_multiplies_reaches_a_limit)
{
    const char *const ends[] = {", 1, 1, 2, 2, 3, 3, 0)", ", a, b)"};

    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_autoptr(GString) filter = g_string_new("n");

        for (int k = 0; k < 45; k++) {
            g_string_append(g_string_prepend(filter, i == 0 ? "@CASE (" : "@IF ("), ends[i]);
        }
        assert_no_rule(filter->str, "the expression");
    }
}
