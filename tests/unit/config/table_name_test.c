#include "tests/unit/config/support.h"

static void assert_parsed(const char *text, const char *schema, const char *table)
{
    g_auto(TableName) name = {0};

    cr_assert(table_name_parse(text, &name, NULL), "%s", text);
    cr_assert_str_eq(name.schema, schema);
    cr_assert_eq(g_strcmp0(name.name, table), 0, "%s", text);
}

Test(table_name, folds_only_unquoted_ascii)
{
    assert_parsed("Public.ÉTÉ_1$", "public", "ÉtÉ_1$");
    assert_parsed("\"a.b\" . \"My \"\"Table\"\"\"", "a.b", "My \"Table\"");
}

Test(table_name, takes_only_an_unquoted_star_for_a_wildcard)
{
    assert_parsed("a.*", "a", NULL);
    assert_parsed("a.\"*\"", "a", "*");
}

Test(table_name, refuses_what_sql_would)
{
    const char *const texts[] = {"",      "a",     "*",      "a.",   ".a",    "a.b.c", "a.b*",      "*.*",
                                 "a.b-c", "a.b c", "a.\"\"", "a.1b", "a.\"b", "a.*.c", "a.b\u00a0", "a.\"b\"\""};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        TableName name;

        cr_assert_not(table_name_parse(texts[i], &name, &error), "%s", texts[i]);
        cr_assert(error_is(error, ERROR_CONFIG));
        cr_assert_null(name.schema);
    }
}

Test(table_name, refuses_a_part_that_postgresql_would_truncate)
{
    g_autofree char *longest = g_strnfill(63, 'a');
    g_autofree char *fits = g_strdup_printf("%s.\"%s\"", longest, longest);
    g_autofree char *too_long = g_strdup_printf("a.%sa", longest);
    TableName name;

    assert_parsed(fits, longest, longest);
    cr_assert_not(table_name_parse(too_long, &name, NULL));
}
