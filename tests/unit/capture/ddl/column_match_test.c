#include "capture/ddl/column_match.h"

#include <criterion/criterion.h>

/* `leaf` has a word for each column, whose attnum is its place: its age (o, n or u), its type's length, and its name if
 * that is certain. `logged` has the length and the name. Returns the attnums, or "none". */
static char *match(const char *leaf, const char *logged)
{
    g_auto(GStrv) own = g_strsplit(leaf, " ", 0);
    g_auto(GStrv) described = g_strsplit(logged, " ", 0);
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(LeafColumn));
    g_autoptr(GArray) in_log = g_array_new(FALSE, FALSE, sizeof(LoggedColumn));
    GString *text = g_string_new(NULL);
    int lengths[8];
    uint32_t attnums[8];

    for (uint32_t i = 0; own[i] != NULL; i++) {
        const ColumnAge age = own[i][0] == 'o' ? COLUMN_OLD : own[i][0] == 'n' ? COLUMN_NEW : COLUMN_UNUSED;
        const LeafColumn column = {i + 1, age, own[i][2] != '\0' ? own[i] + 2 : NULL, own[i][1] - '0'};

        g_array_append_val(columns, column);
    }
    for (size_t i = 0; described[i] != NULL; i++) {
        g_array_append_vals(in_log, &(LoggedColumn){.name = described[i] + 1}, 1);
        lengths[i] = described[i][0] - '0';
    }
    const bool is_matched = column_match(columns, in_log, lengths, attnums);
    for (guint i = 0; is_matched && i < in_log->len; i++) {
        g_string_append_printf(text, "%u", attnums[i]);
    }
    return g_string_free(is_matched ? text : g_string_append(text, "none"), FALSE);
}

static void expect(const char *leaf, const char *logged, const char *wanted)
{
    g_autofree char *found = match(leaf, logged);

    cr_expect_str_eq(found, wanted, "%s against %s gives %s", logged, leaf, found);
}

Test(column_match, new_columns_come_in_their_order)
{
    expect("o4id n4 n4", "4id", "1");
    expect("o4id n4 n4", "4id 4b", "12");
    expect("o4id n4 n4", "4id 4a 4b", "123");
    expect("o4id n4 n8", "4id 8b", "none");
}

Test(column_match, a_name_counts_only_if_it_is_certain)
{
    expect("o4id o4 o4", "4id 4b 4a", "123");
    expect("o4id o4a o4b", "4id 4b 4a", "none");
    expect("u4 o4a n4", "4a 4b", "23");
    expect("u4 o4 n4", "4a 4b", "none");
}

Test(column_match, a_last_column_and_its_replacement_differ_only_by_their_types)
{
    expect("o4id u4 n4", "4id 4a", "none");
    expect("o4id u4 n8", "4id 4a", "12");
    expect("o4id u4 n8", "4id 8a", "13");
    expect("o4id u4 n8", "4id 0a", "none");
}

Test(column_match, dropped_columns_need_not_be_told_apart)
{
    expect("u4 u4 o4id", "4a 4id", "03");
    expect("u4 u4 o4id", "4a 4b 4id", "123");
}

Test(column_match, a_row_has_every_old_column_and_no_unknown_one)
{
    expect("o4id o4", "4id", "none");
    expect("o4id", "4id 4a", "none");
    expect("", "", "");
}
