#include "postgres/client/rows.h"

#include <criterion/criterion.h>

Test(rows, reads_a_records_text_with_its_quotes_and_nulls)
{
    static const char *const values[] = {"plain", NULL, "", "a,b)", "say \"hi\"", "back\\slash", NULL};
    g_autoptr(Rows) rows = rows_new();

    rows_begin_row(rows);
    rows_add_record(rows, "(plain,,\"\",\"a,b)\",\"say \"\"hi\"\"\",\"back\\\\slash\",)");
    for (int i = 0; i < (int)G_N_ELEMENTS(values); i++) {
        cr_assert_eq(rows_is_null(rows, 0, i), values[i] == NULL);
        cr_assert_str_eq(rows_text(rows, 0, i), values[i] != NULL ? values[i] : "");
    }
}

Test(rows, what_a_row_lacks_is_null)
{
    g_autoptr(Rows) rows = rows_new();

    rows_begin_row(rows);
    rows_add_record(rows, "(1,\"cut off");
    cr_assert(rows_integer(rows, 0, 0) == 1 && rows_is_null(rows, 0, 2) && rows_is_null(rows, 1, 0));
}
