#include "postgres/compat/user_type_check.h"

#include "tests/unit/postgres/definition_fixture.h"

static void assert_refused(const Pb__Need *wanted, const Pb__Need *own, const char *part)
{
    GError *error = NULL;

    cr_assert_not(user_type_check_fit(wanted, own, 0, &error));
    assert_error(&error, ERROR_PROBLEM, part);
}

Test(user_type_check, a_composite_may_have_wider_attributes_but_not_other_ones)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    const Pb__Need *wanted = add_composite(definition, "a integer,b text");
    Pb__Need *wider = add_composite(definition, "a bigint,b text");

    wider->kind = PB__NEED__KIND__ROW_TYPE;
    cr_assert(user_type_check_fit(wanted, wider, 0, NULL));
    assert_refused(wanted, add_composite(definition, "a bigint"), "ALTER TYPE \"s\".\"c\" ADD ATTRIBUTE \"b\" text");
    assert_refused(wanted, add_composite(definition, "b text,a integer"), "its attribute 1 is b text");
    assert_refused(wanted, add_composite(definition, "a smallint,b text"), "RENAME TO \"old_c\"");
    assert_refused(wanted, add_enum(definition, "a b"), "another kind of type");
}

Test(user_type_check, an_enum_may_have_more_labels_but_not_fewer)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);
    const Pb__Need *wanted = add_enum(definition, "a b");

    cr_assert(user_type_check_fit(wanted, add_enum(definition, "x a b"), 0, NULL));
    assert_refused(wanted, add_enum(definition, "a"), "ADD VALUE 'b' AFTER 'a'");
}
