#include "postgres/compat/type_fit.h"
#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/definition_sql.h"
#include "proto/message.h"

#include <criterion/criterion.h>

static Pb__Need *add_need(Pb__TableDefinition *definition, Pb__Need__Kind kind, const char *name)
{
    Pb__Need *need = MESSAGE_NEW(need);

    need->kind = kind;
    need->schema = g_strdup("s");
    need->qualifier = g_strdup("s");
    need->name = g_strdup(name);
    need->label = g_strconcat("s.", name, NULL);
    MESSAGE_APPEND(definition, needs, need);
    return need;
}

static Pb__Need *add_enum(Pb__TableDefinition *definition, const char *labels)
{
    Pb__Need *need = add_need(definition, PB__NEED__KIND__ENUM, "e\"");
    g_auto(GStrv) each = g_strsplit(labels, " ", -1);

    for (size_t i = 0; each[i] != NULL; i++) {
        MESSAGE_APPEND(need, labels, g_strdup(each[i]));
    }
    return need;
}

Test(definition, a_type_holds_another_only_if_every_value_reads_back_the_same)
{
    static const struct {
        const char *source;
        const char *target;
        bool holds;
    } pairs[] = {
        {"integer", "bigint", true},
        {"bigint", "integer", false},
        {"integer[]", "bigint[]", true},
        {"integer", "bigint[]", false},
        {"s.hue", "text", true},
        {"s.hue", "t.hue", false},
        {"box[]", "text[]", false},
        {"double precision", "real", false},
        {"numeric(5,2)", "numeric(9,2)", true},
        {"numeric(5,2)", "numeric(9,1)", false},
        {"numeric(5,2)", "numeric", true},
        {"numeric", "numeric(9,0)", false},
        {"character varying(5)", "character varying(4)", false},
        {"character(2)", "character(3)", false},
        {"timestamp(3) with time zone", "timestamp with time zone", true},
        {"timestamp(3) with time zone", "timestamp(2) with time zone", false},
        {"timestamp(3) with time zone", "timestamp(3) without time zone", false},
        {"interval", "interval day", false},
        {"s.vector(3)", "s.vector(4)", false},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        cr_expect_eq(type_holds(pairs[i].source, pairs[i].target), pairs[i].holds, "%s in %s", pairs[i].source,
                     pairs[i].target);
    }
}

Test(definition, a_narrower_type_keeps_a_value_or_refuses_it)
{
    static const struct {
        const char *source;
        const char *target;
        TypeFit fit;
    } pairs[] = {
        {"bigint", "smallint", TYPE_NARROWER},
        {"text", "character varying(2)", TYPE_NARROWER},
        {"text[]", "character varying(2)[]", TYPE_UNFIT},
        {"numeric(12,2)", "numeric(4,2)", TYPE_NARROWER},
        {"numeric(5,2)", "numeric(5,3)", TYPE_NARROWER},
        {"numeric(5,2)", "numeric(6,3)", TYPE_PADS},
        {"integer", "numeric(12,-1)", TYPE_UNFIT},
        {"real", "numeric", TYPE_UNFIT},
        {"character(2)", "bpchar", TYPE_HOLDS},
        {"bit(2)", "\"bit\"", TYPE_HOLDS},
        {"interval day", "interval", TYPE_HOLDS},
        {"time without time zone", "time(6) without time zone", TYPE_HOLDS},
        {"time without time zone", "time(5) without time zone", TYPE_UNFIT},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        cr_expect_eq(type_fit(pairs[i].source, pairs[i].target), pairs[i].fit, "%s in %s", pairs[i].source,
                     pairs[i].target);
    }
}

Test(definition, missing_labels_are_added_in_their_places)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    g_autoptr(GPtrArray) statements =
        definition_label_statements(add_enum(definition, "a b' c d"), add_enum(definition, "x c"));
    g_autofree char *sql = g_strjoinv("\n", (char **)statements->pdata);

    cr_assert_str_eq(sql, "ALTER TYPE \"s\".\"e\"\"\" ADD VALUE 'a' BEFORE 'x'\n"
                          "ALTER TYPE \"s\".\"e\"\"\" ADD VALUE 'b''' AFTER 'a'\n"
                          "ALTER TYPE \"s\".\"e\"\"\" ADD VALUE 'd' AFTER 'c'");
}

Test(definition, moving_an_extension_respells_only_whole_names_outside_quotes)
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

Test(definition, a_kind_that_is_unknown_or_cannot_be_created_has_no_statement)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);

    cr_assert_null(definition_need_sql(add_need(definition, PB__NEED__KIND__BASE_TYPE, "b")));
    cr_assert_null(definition_need_sql(add_need(definition, PB__NEED__KIND__ROUTINE + 1, "u")));
}
