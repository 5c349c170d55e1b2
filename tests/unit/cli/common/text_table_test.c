#include "cli/common/text_table.h"

#include <criterion/criterion.h>

static void assert_table(const char *alignments, const char *const *cells, const char *expected)
{
    g_autoptr(TextTable) table = text_table_new(alignments, NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; cells[i] != NULL; i++) {
        text_table_add(table, "%s", cells[i]);
    }
    text_table_append_to(table, text);
    cr_assert_str_eq(text->str, expected);
}

Test(text_table, aligns_by_display_width)
{
    assert_table("lr", (const char *const[]){"abcde", "1", "café", "22", "東京", "333", NULL},
                 "abcde    1\ncafé    22\n東京   333\n");
}

Test(text_table, escapes_control_characters)
{
    assert_table("ll", (const char *const[]){"a\nb\033", "c", NULL}, "a\\nb\\x1b  c\n");
}

Test(text_table, does_not_widen_a_column_for_a_very_long_cell)
{
    g_autofree char *cell = g_strnfill(100, 'x');
    g_autofree char *expected = g_strconcat("a  1\n", cell, "  2\n", NULL);

    assert_table("ll", (const char *const[]){"a", "1", cell, "2", NULL}, expected);
}
