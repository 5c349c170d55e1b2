#include "target/sql/ddl/sql_plain_indexes.h"

#include "target/table.h"

#include <criterion/criterion.h>

static Pb__Table *table_new(void)
{
    static const char *const names[] = {"a", "b", "x, \"y)", "lower"};
    Pb__Table *table = MESSAGE_NEW(table);

    for (uint32_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Pb__Column *column = MESSAGE_NEW(column);

        column->name = g_strdup(names[i]);
        column->attnum = i + 1;
        column->not_null = i == 0;
        MESSAGE_APPEND(table, columns, column);
    }
    return table;
}

/* `expected` has a digit for each column. */
static void expect_columns(const char *definition, const char *expected)
{
    g_autoptr(Pb__Table) table = table_new();
    Pb__IndexDefinition index = PB__INDEX_DEFINITION__INIT;
    g_autoptr(GString) digits = g_string_new(NULL);

    index.definition = (char *)definition;
    g_autoptr(GArray) columns = sql_plain_index_columns(table, &index);
    for (guint i = 0; columns != NULL && i < columns->len; i++) {
        g_string_append_printf(digits, "%u", index_at(columns, i));
    }
    cr_expect_str_eq(digits->str, expected, "%s gives \"%s\"", definition, digits->str);
}

Test(sql_plain_indexes, the_columns_come_in_the_order_of_the_index)
{
    expect_columns("USING btree (b, a)", "10");
    expect_columns("USING hash (lower)", "3");
    expect_columns("USING btree (\"x, \"\"y)\" COLLATE \"C\" text_pattern_ops DESC NULLS LAST, a)", "20");
    expect_columns("USING btree (a COLLATE public.\"my, order\") INCLUDE (b, \"x, \"\"y)\") WITH (fillfactor='70')",
                   "0");
}

Test(sql_plain_indexes, expressions_conditions_and_other_methods_are_not_plain)
{
    expect_columns("USING btree (lower(b))", "");
    expect_columns("USING btree (a, ((b + 1)))", "");
    expect_columns("USING btree (a) WHERE (b > 0)", "");
    expect_columns("USING btree (a) WITH (fillfactor='70') WHERE (b > 0)", "");
    expect_columns("USING gin (a)", "");
    expect_columns("USING btree (a, generated)", "");
}

static bool stays_unique(const Dialect *dialect, const char *constraint, const char *lenient)
{
    g_autoptr(Pb__Table) table = table_new();
    g_autoptr(Pb__SqlLayout) layout = MESSAGE_NEW(sql_layout);
    Pb__IndexDefinition index = PB__INDEX_DEFINITION__INIT;
    Pb__TableDefinition definition = PB__TABLE_DEFINITION__INIT;

    index.is_unique = layout->has_firm_key = true;
    index.definition = (char *)constraint;
    index.lenient = (char *)lenient;
    definition.indexes = (Pb__IndexDefinition *[]){&index};
    definition.n_indexes = 1;
    sql_plain_indexes_add(dialect, table, &definition, layout);
    cr_assert_eq(layout->n_indexes, 1);
    return layout->indexes[0]->is_unique;
}

Test(sql_plain_indexes, an_index_is_unique_only_if_it_refuses_nothing_that_the_source_accepts)
{
    cr_expect(stays_unique(&MARIADB_DIALECT, "UNIQUE (a, b)", "USING btree (a, b)"));
    cr_expect_not(stays_unique(&MARIADB_DIALECT, "UNIQUE (a) DEFERRABLE", "USING btree (a)"));
    cr_expect(stays_unique(&ORACLE_DIALECT, "UNIQUE (b)", "USING btree (b)"));
    cr_expect_not(stays_unique(&ORACLE_DIALECT, "UNIQUE (a, b)", "USING btree (a, b)"));
}
