#include "postgres/definition/definition_adapt.h"

#include "tests/unit/postgres/definition_fixture.h"

Test(definition_adapt, moving_an_extension_rewrites_only_whole_names_outside_quotes)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    const Pb__Need *extension = add_need(definition, PB__NEED__KIND__EXTENSION, "x");
    Pb__ColumnDefinition *column = MESSAGE_NEW(column_definition);

    add_need(definition, PB__NEED__KIND__ROUTINE, "f")->extension = g_strdup("x");
    add_need(definition, PB__NEED__KIND__ROUTINE, "->")->extension = g_strdup("x");
    add_need(definition, PB__NEED__KIND__ENUM, "g");
    MESSAGE_APPEND(definition, columns, column);
    column->generation = g_strdup("s.f(s.ff(ss.f('it''s s.f(', \"a s.f \"))) OPERATOR(s.->) OPERATOR(s.->>) a::s.g");
    definition_move_extension(definition, extension, "\"T\"");
    cr_assert_str_eq(column->generation,
                     "\"T\".f(s.ff(ss.f('it''s s.f(', \"a s.f \"))) OPERATOR(\"T\".->) OPERATOR(s.->>) a::s.g");
}
