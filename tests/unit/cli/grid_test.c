#include "cli/grid.h"

#include <criterion/criterion.h>

static void assert_grid(const char *alignments, const char *const *cells, const char *expected)
{
    g_autoptr(Grid) grid = grid_new(alignments);
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; cells[i] != NULL; i++) {
        grid_add(grid, "%s", cells[i]);
    }
    grid_append_to(grid, text);
    cr_assert_str_eq(text->str, expected);
}

Test(grid, aligns_by_the_room_that_characters_take)
{
    assert_grid("lr", (const char *const[]){"abcde", "1", "café", "22", "東京", "333", NULL},
                "abcde    1\ncafé    22\n東京   333\n");
}

Test(grid, spells_out_control_characters)
{
    assert_grid("ll", (const char *const[]){"a\nb\033", "c", NULL}, "a\\nb\\x1b  c\n");
}

Test(grid, lets_a_very_long_cell_stick_out)
{
    g_autofree char *cell = g_strnfill(100, 'x');
    g_autofree char *expected = g_strconcat("a  1\n", cell, "  2\n", NULL);

    assert_grid("ll", (const char *const[]){"a", "1", cell, "2", NULL}, expected);
}
