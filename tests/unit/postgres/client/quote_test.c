#include "postgres/client/quote.h"

#include <criterion/criterion.h>

Test(quote, doubles_only_double_quotes_in_a_name)
{
    g_autoptr(GString) sql = g_string_new("TABLE ");

    quote_table(sql, "My.Schema", "a\"b'\\");
    cr_assert_str_eq(sql->str, "TABLE \"My.Schema\".\"a\"\"b'\\\"");
}

Test(quote, doubles_only_single_quotes_in_a_literal)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    quote_literal(sql, "it's \"\\");
    cr_assert_str_eq(sql->str, "'it''s \"\\'");
}

Test(quote, keeps_an_arrays_items_apart_whatever_they_hold)
{
    g_autoptr(GString) array = array_new();

    cr_assert_str_eq(array->str, "{}");
    array_add(array, "");
    array_add(array, "NULL");
    array_add(array, "a\",\\}");
    array_add_number(array, G_MAXUINT64);
    cr_assert_str_eq(array->str, "{\"\",\"NULL\",\"a\\\",\\\\}\",\"18446744073709551615\"}");
}
