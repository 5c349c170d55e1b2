#include "postgres/client/rows.h"

#include <criterion/criterion.h>

Test(rows, reads_a_records_text_with_its_quotes_and_nulls)
{
    static const char *const values[] = {"plain", NULL, "", "a,b)", "say \"hi\"", "back\\slash", NULL};
    g_autoptr(PGresult) rows = rows_new();

    rows_add_record(rows, "(plain,,\"\",\"a,b)\",\"say \"\"hi\"\"\",\"back\\\\slash\",)");
    for (int i = 0; i < (int)G_N_ELEMENTS(values); i++) {
        cr_assert_eq(PQgetisnull(rows, 0, i), values[i] == NULL);
        cr_assert_str_eq(result_text(rows, 0, i), values[i] != NULL ? values[i] : "");
    }
}

Test(rows, what_a_row_lacks_is_null)
{
    g_autoptr(PGresult) rows = rows_new();

    rows_add_record(rows, "(1,\"cut off");
    cr_assert(result_integer(rows, 0, 0) == 1 && PQgetisnull(rows, 0, 2) && PQgetisnull(rows, 1, 0));
}
