#include "target/sql/client/odbc_parameters.h"

#include <criterion/criterion.h>

static void assert_arrays(const SqlStatement *statement, size_t max_bytes, const SessionDialect *dialect,
                          const char *expected)
{
    g_autoptr(GString) sizes = g_string_new(NULL);

    for (size_t done = 0; done < statement->runs;) {
        OdbcParameters *parameters = odbc_parameters_new(statement, done, max_bytes, dialect);
        g_string_append_printf(sizes, "%s%zu", done > 0 ? " " : "", odbc_parameters_runs(parameters));
        done += odbc_parameters_runs(parameters);
        odbc_parameters_free(parameters);
    }
    cr_assert_str_eq(sizes->str, expected);
}

Test(odbc_parameters, one_long_value_does_not_widen_a_large_array)
{
    g_autofree char *text = g_strnfill(3000, 'x');
    const SqlValue values[] = {sql_text("a"), {0}, sql_text(""), sql_text(text), sql_text("b"), sql_text("c")};
    const SqlStatement statement = {"?", values, 1, &(SqlBinding){BIND_LONG_TEXT}, G_N_ELEMENTS(values)};

    assert_arrays(&statement, 100000, &MARIADB_SESSION, "6");
    assert_arrays(&statement, 7000, &MARIADB_SESSION, "3 2 1");
    assert_arrays(&statement, 1000, &MARIADB_SESSION, "3 1 2");
    assert_arrays(&statement, 100000, &ORACLE_SESSION, "3 1 2");
}

Test(odbc_parameters, an_array_has_values_of_one_kind)
{
    const SqlValue values[] = {{0}, sql_integer(INT64_MIN), {0}, sql_integer(2), sql_text("3"), {0}};
    const SqlStatement statement = {"?", values, 1, NULL, G_N_ELEMENTS(values)};

    assert_arrays(&statement, 100000, &MARIADB_SESSION, "4 2");
    assert_arrays(&statement, 100000, &ORACLE_SESSION, "4 2");
}
