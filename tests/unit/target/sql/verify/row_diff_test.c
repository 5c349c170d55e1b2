#include "target/sql/verify/row_diff.h"
#include "target/sql/verify/sample_keys.h"

#include <criterion/criterion.h>

static const uint32_t BOTH[] = {0, 1};
static const GArray COLUMNS = {(char *)BOTH, 2};

static SqlRowDiff *new_diff(guint key_count)
{
    return row_diff_new(&(RowDiffShape){2, &COLUMNS, &COLUMNS, key_count, .keeps_wanted_rows = true}, NULL);
}

static void add(SqlRowDiff *diff, RowSide side, SqlValue key, SqlValue value)
{
    cr_assert(row_diff_add(diff, side, (SqlValue[]){key, value}, NULL));
}

static bool print_difference(void *text, const SqlValue *held, const SqlValue *wanted, GError **error G_GNUC_UNUSED)
{
    g_autofree char *before = held != NULL ? sample_key_text(held, &COLUMNS, 2) : g_strdup("");
    g_autofree char *after = wanted != NULL ? sample_key_text(wanted, &COLUMNS, 2) : g_strdup("");

    g_string_append_printf(text, "%s>%s ", before, after);
    return true;
}

static void expect(SqlRowDiff *diff, uint64_t count, const char *differences)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t found = 0;

    cr_assert(row_diff_compare(diff, &found, NULL));
    for (DifferenceKind kind = DIFFERENCE_MISSING; kind <= DIFFERENCE_CHANGED; kind++) {
        cr_assert(row_diff_visit(diff, kind, print_difference, text, NULL));
    }
    cr_assert_str_eq(text->str, differences);
    cr_assert_eq(found, count);
}

Test(row_diff, pairs_rows_by_their_keys)
{
    g_autoptr(SqlRowDiff) diff = new_diff(1);

    add(diff, ROWS_WANTED, sql_integer(1), sql_text("same"));
    add(diff, ROWS_WANTED, sql_integer(2), sql_text(""));
    add(diff, ROWS_WANTED, sql_integer(3), sql_bytes("\0\xff", 2));
    add(diff, ROWS_HELD, sql_integer(4), sql_text("a \"b\""));
    add(diff, ROWS_HELD, sql_integer(2), sql_text(NULL));
    add(diff, ROWS_HELD, sql_integer(1), sql_text("same"));
    expect(diff, 3, ">(3,\"\\\\x00ff\") (4,\"a \"\"b\"\"\")> (2,)>(2,\"\") ");
}

Test(row_diff, counts_each_duplicate_without_a_key)
{
    g_autoptr(SqlRowDiff) diff = new_diff(0);

    for (int i = 0; i < 3; i++) {
        add(diff, ROWS_WANTED, sql_integer(1), sql_text("a"));
        add(diff, ROWS_HELD, sql_integer(1), sql_text(i == 0 ? "a" : "b"));
    }
    expect(diff, 4, ">(1,a) >(1,a) (1,b)> (1,b)> ");
}

Test(row_diff, tells_kinds_and_boundaries_of_values_apart)
{
    g_autoptr(SqlRowDiff) diff = new_diff(0);

    add(diff, ROWS_WANTED, sql_text("ab"), sql_text("c"));
    add(diff, ROWS_HELD, sql_text("a"), sql_text("bc"));
    add(diff, ROWS_HELD, sql_text("ab"), sql_bytes("c", 1));
    expect(diff, 3, ">(ab,c) (a,bc)> (ab,\"\\\\x63\")> ");
}

Test(row_diff, compares_again_with_other_held_rows)
{
    g_autoptr(SqlRowDiff) diff = new_diff(1);

    add(diff, ROWS_WANTED, sql_integer(1), sql_integer(1));
    add(diff, ROWS_HELD, sql_integer(1), sql_integer(2));
    expect(diff, 1, "(1,2)>(1,1) ");
    cr_assert(row_diff_forget_held(diff, NULL));
    add(diff, ROWS_HELD, sql_integer(1), sql_integer(1));
    expect(diff, 0, "");
}

Test(sample_keys, keeps_the_shortest_keys_in_order)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);

    for (const char *const *key = (const char *const[]){"(10)", "(9)", "(100)", "(2)", "(11)", NULL}; *key; key++) {
        sample_keys_add(keys, g_strdup(*key), 3);
    }
    g_ptr_array_add(keys, NULL);
    cr_assert(g_strv_equal((const char *const *)keys->pdata, (const char *const[]){"(2)", "(9)", "(10)", NULL}));
}
