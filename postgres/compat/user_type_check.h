/* Checks whether a target's type (`own`) can hold the values of the source's type of the same name (`wanted`). No
 * I/O. */
#pragma once

#include "base/error.h"
#include "postgres/compat/alter_type.h"

/* Fails with ERROR_PROBLEM unless `own` holds every value of `wanted` exactly. The hint has the statements that fix it.
 * `foreign_locale` has the LocaleUse bits in which the two databases differ. */
MUST_CHECK bool user_type_check_fit(const Pb__Need *wanted, const Pb__Need *own, uint32_t foreign_locale,
                                    GError **error);
/* For a type that the target lacks: fails in the same way if a spoke cannot create it. */
MUST_CHECK bool user_type_check_creatable(const Pb__Need *wanted, uint32_t foreign_locale, GError **error);
