#include "target/postgres/types/type_plan.h"

#include "postgres/compat/alter_type.h"
#include "postgres/compat/user_type_check.h"
#include "postgres/definition/definition_adapt.h"
#include "postgres/definition/locale.h"
#include "proto/message.h"

bool type_plan_read_locale(TypePlanner *planner, Database *target, const Pb__Locale *source, GError **error)
{
    Pb__Locale *own = source != NULL ? locale_read(target, error) : NULL;

    if (own == NULL) {
        return source == NULL;
    }
    planner->foreign_locale = locale_differences(source, own);
    message_free(own);
    return true;
}

TypeStep type_plan_step(const TypePlanner *planner, const Pb__Need *wanted, const Pb__Need *own, GError **obstacle)
{
    const bool creates = planner->scope == TYPES_CREATE_MISSING;
    const bool comes_with_extension = wanted->extension[0] != '\0';

    if (own != NULL && wanted->kind == PB__NEED__KIND__EXTENSION) {
        return (TypeStep){TYPE_STEP_USE_EXTENSION, false};
    }
    if (creates ? comes_with_extension : own == NULL || !own->holds_values || !need_is_type(wanted)) {
        return (TypeStep){TYPE_STEP_SKIP, false};
    }
    if (own == NULL) {
        const bool can = user_type_check_creatable(wanted, planner->foreign_locale, obstacle);
        return (TypeStep){can ? TYPE_STEP_CREATE : TYPE_STEP_CANNOT_CREATE, false};
    }
    if (wanted->kind == PB__NEED__KIND__COLLATION) {
        return (TypeStep){TYPE_STEP_USE_COLLATION, false};
    }
    /* An enum needs no other object, so it can always be replaced. With `ddl: stop`, an update is only shown. */
    const bool may_update =
        need_is_type(wanted) && !comes_with_extension &&
        (creates || wanted->kind == PB__NEED__KIND__ENUM || (planner->halts && type_has_attributes(wanted)));
    const bool fits = !wanted->holds_values || user_type_check_fit(wanted, own, planner->foreign_locale, obstacle);
    return (TypeStep){fits ? TYPE_STEP_USE_TYPE : TYPE_STEP_MISMATCH, may_update};
}
