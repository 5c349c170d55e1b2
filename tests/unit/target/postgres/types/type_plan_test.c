#include "target/postgres/types/type_plan.h"

#include "tests/unit/proto/notation.h"

static const TypePlanner CREATING = {TYPES_CREATE_MISSING, false, 0};
static const TypePlanner COMPARING = {TYPES_COMPARE_USED, false, 0};

static Pb__Need need_of(Pb__Need__Kind kind)
{
    Pb__Need need = PB__NEED__INIT;

    need.kind = kind;
    need.name = need.label = "mood";
    need.holds_values = true;
    return need;
}

Test(type_plan, creates_a_missing_type_only_for_a_table_that_will_use_it)
{
    const Pb__Need wanted = need_of(PB__NEED__KIND__ENUM);

    cr_assert_eq(type_plan_step(&CREATING, &wanted, NULL, NULL).action, TYPE_STEP_CREATE);
    cr_assert_eq(type_plan_step(&COMPARING, &wanted, NULL, NULL).action, TYPE_STEP_SKIP);
}

Test(type_plan, cannot_create_a_base_type_unless_an_extension_brings_it)
{
    Pb__Need wanted = need_of(PB__NEED__KIND__BASE_TYPE);
    GError *obstacle = NULL;

    cr_assert_eq(type_plan_step(&CREATING, &wanted, NULL, &obstacle).action, TYPE_STEP_CANNOT_CREATE);
    assert_error(&obstacle, ERROR_PROBLEM, "mood");
    wanted.extension = "moods";
    cr_assert_eq(type_plan_step(&CREATING, &wanted, NULL, NULL).action, TYPE_STEP_SKIP);
}

Test(type_plan, may_update_an_enum_that_lacks_a_label_unless_it_is_an_extensions)
{
    Pb__Need wanted = need_of(PB__NEED__KIND__ENUM);
    const Pb__Need own = wanted;
    GError *obstacle = NULL;

    cr_assert_eq(type_plan_step(&COMPARING, &wanted, &own, NULL).action, TYPE_STEP_USE_TYPE);
    wanted.labels = (char *[]){"glad"};
    wanted.n_labels = 1;
    const TypeStep step = type_plan_step(&COMPARING, &wanted, &own, &obstacle);
    cr_assert(step.action == TYPE_STEP_MISMATCH && step.may_update);
    assert_error(&obstacle, ERROR_PROBLEM, "ADD VALUE 'glad'");
    wanted.extension = "moods";
    cr_assert_not(type_plan_step(&COMPARING, &wanted, &own, NULL).may_update);
}

Test(type_plan, updates_a_composite_only_if_it_may_create_types_or_only_shows_the_change)
{
    const Pb__Need type = need_of(PB__NEED__KIND__COMPOSITE);

    cr_assert(type_plan_step(&CREATING, &type, &type, NULL).may_update);
    cr_assert_not(type_plan_step(&COMPARING, &type, &type, NULL).may_update);
    cr_assert(type_plan_step(&(TypePlanner){TYPES_COMPARE_USED, true, 0}, &type, &type, NULL).may_update);
}
