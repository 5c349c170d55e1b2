#include "postgres/definition/definition_sql.h"

#include "postgres/definition/row_security.h"
#include "postgres/definition/sequences.h"
#include "tests/unit/postgres/definition_fixture.h"

static const Pb__Table TABLE = {.schema = "s", .name = "t\"", .label = "s.\"t\"\"\""};

Test(definition_sql, a_table_has_collations_generation_and_not_null_but_no_defaults)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);

    assert_sql(definition_table_sql(&TABLE, definition), "CREATE TABLE \"s\".\"t\"\"\" ()");
    MESSAGE_APPEND(definition, columns, column_of("a\" text"));
    MESSAGE_APPEND(definition, columns, column_of("b integer"));
    MESSAGE_APPEND(definition, columns, column_of("c integer"));
    definition->columns[0]->collation = g_strdup("\"C\"");
    definition->columns[0]->default_value = g_strdup("'x'");
    definition->columns[0]->not_null = true;
    definition->columns[1]->generation = g_strdup("1");
    definition->columns[2]->generation = g_strdup("2");
    definition->columns[2]->is_virtual = true;
    assert_sql(definition_table_sql(&TABLE, definition),
               "CREATE TABLE \"s\".\"t\"\"\" (\"a\"\"\" text COLLATE \"C\" NOT NULL, "
               "\"b\" integer GENERATED ALWAYS AS (1) STORED, \"c\" integer GENERATED ALWAYS AS (2) VIRTUAL)");
}

Test(definition_sql, an_index_keeps_its_name_unless_that_is_taken)
{
    const Pb__IndexDefinition index = {.name = "i", .is_unique = true, .definition = "USING btree (a)"};
    const Pb__IndexDefinition key = {.name = "k", .is_constraint = true, .definition = "PRIMARY KEY (a)"};

    assert_sql(definition_index_sql(&TABLE, &index, false),
               "CREATE UNIQUE INDEX \"i\" ON \"s\".\"t\"\"\" USING btree (a)");
    assert_sql(definition_index_sql(&TABLE, &index, true), "CREATE UNIQUE INDEX  ON \"s\".\"t\"\"\" USING btree (a)");
    assert_sql(definition_index_sql(&TABLE, &key, false),
               "ALTER TABLE \"s\".\"t\"\"\" ADD CONSTRAINT \"k\" PRIMARY KEY (a)");
    assert_sql(definition_index_sql(&TABLE, &key, true), "ALTER TABLE \"s\".\"t\"\"\" ADD  PRIMARY KEY (a)");
}

Test(definition_sql, each_kind_of_type_is_created)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    Pb__Need *domain = add_need(definition, PB__NEED__KIND__DOMAIN, "d");
    Pb__Need *range = add_need(definition, PB__NEED__KIND__RANGE, "r");
    Pb__Need *row_type = add_composite(definition, "a text,b date");

    domain->inner_type = g_strdup("text");
    domain->collation = g_strdup("s.c");
    range->inner_type = g_strdup("real");
    range->difference = g_strdup("float4mi");
    range->canonical = g_strdup("s.f");
    range->multirange = g_strdup("s.m");
    row_type->kind = PB__NEED__KIND__ROW_TYPE;
    assert_sql(definition_need_sql(add_enum(definition, "a' b")), "CREATE TYPE \"s\".\"e\"\"\" AS ENUM ('a''', 'b')");
    assert_sql(definition_need_sql(domain), "CREATE DOMAIN \"s\".\"d\" AS text COLLATE s.c");
    assert_sql(definition_need_sql(range), "CREATE TYPE \"s\".\"r\" AS RANGE (SUBTYPE = real, SUBTYPE_DIFF = float4mi, "
                                           "MULTIRANGE_TYPE_NAME = s.m)");
    assert_sql(definition_need_sql(row_type), "CREATE TYPE \"s\".\"c\" AS (\"a\" text, \"b\" date)");
    assert_sql(definition_need_sql(add_need(definition, PB__NEED__KIND__EXTENSION, "x-y")),
               "CREATE EXTENSION \"x-y\" SCHEMA \"s\"");
}

Test(definition_sql, a_collation_has_one_locale_or_two)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    Pb__Need *root = add_need(definition, PB__NEED__KIND__COLLATION, "root");
    Pb__Need *mixed = add_need(definition, PB__NEED__KIND__COLLATION, "mixed");

    root->provider = g_strdup("icu");
    root->rules = g_strdup("&a<b");
    mixed->locale = g_strdup("de_DE");
    mixed->ctype = g_strdup("C");
    mixed->is_deterministic = true;
    assert_sql(
        definition_need_sql(root),
        "CREATE COLLATION \"s\".\"root\" (DETERMINISTIC = false, PROVIDER = 'icu', LOCALE = '', RULES = '&a<b')");
    assert_sql(definition_need_sql(mixed),
               "CREATE COLLATION \"s\".\"mixed\" (DETERMINISTIC = true, LC_COLLATE = 'de_DE', LC_CTYPE = 'C')");
}

Test(definition_sql, a_kind_that_is_unknown_or_cannot_be_created_has_no_statement)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);

    cr_assert_null(definition_need_sql(add_need(definition, PB__NEED__KIND__BASE_TYPE, "b")));
    cr_assert_null(definition_need_sql(add_need(definition, PB__NEED__KIND__ROUTINE + 1, "u")));
}

Test(definition_sql, a_policy_that_the_target_cannot_have_lets_no_row_pass)
{
    Pb__RowPolicy policy = {.name = "p",
                            .command = "ALL",
                            .roles = (char *[]){"a", "B"},
                            .n_roles = 2,
                            .filter = "x",
                            .check = "y",
                            .obstacle = ""};

    assert_sql(row_policy_sql(&TABLE, &policy),
               "CREATE POLICY \"p\" ON s.\"t\"\"\" FOR ALL TO \"a\", \"B\" USING (x) WITH CHECK (y)");
    policy.obstacle = "it queries a table";
    policy.n_roles = 0;
    assert_sql(row_policy_sql(&TABLE, &policy), "CREATE POLICY \"p\" ON s.\"t\"\"\" FOR ALL USING (false)");
    policy.command = "INSERT";
    policy.is_restrictive = true;
    assert_sql(row_policy_sql(&TABLE, &policy),
               "CREATE POLICY \"p\" ON s.\"t\"\"\" AS RESTRICTIVE FOR INSERT WITH CHECK (false)");
}

Test(definition_sql, a_sequence_keeps_its_extreme_limits)
{
    assert_sql(sequence_options(&(Pb__Sequence){.increment = -2, .min = INT64_MIN, .max = -1, .start = -3}),
               "INCREMENT -2 MINVALUE -9223372036854775808 MAXVALUE -1 START -3 NO CYCLE");
}
