#include "cli/common/text_table.h"

#include <criterion/criterion.h>

static void assert_grid(const char *alignments, const char *const *cells, const char *expected)
{
    g_autoptr(TextTable) table = text_table_new(alignments);
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; cells[i] != NULL; i++) {
        text_table_add(table, "%s", cells[i]);
    }
    text_table_append_to(table, text);
    cr_assert_str_eq(text->str, expected);
}

Test(text_table, aligns_by_the_room_that_characters_take)
{
    assert_grid("lr", (const char *const[]){"abcde", "1", "café", "22", "東京", "333", NULL},
                "abcde    1\ncafé    22\n東京   333\n");
}

Test(text_table, spells_out_control_characters)
{
    assert_grid("ll", (const char *const[]){"a\nb\033", "c", NULL}, "a\\nb\\x1b  c\n");
}

Test(text_table, lets_a_very_long_cell_stick_out)
{
    g_autofree char *cell = g_strnfill(100, 'x');
    g_autofree char *expected = g_strconcat("a  1\n", cell, "  2\n", NULL);

    assert_grid("ll", (const char *const[]){"a", "1", cell, "2", NULL}, expected);
}
