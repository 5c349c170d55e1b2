/* Whether a target's type can stand for the source's type of the same name. No I/O. */
#pragma once

#include "base/error.h"
#include "postgres/compat/alter_type.h"

/* Fails with ERROR_PROBLEM, and a hint with the statements that mend it, unless `own` holds the values of `wanted`
 * exactly. `foreign_locale` has the LocaleUse bits in which the two databases differ. */
MUST_CHECK bool user_type_check_fit(const Pb__Need *wanted, const Pb__Need *own, uint32_t foreign_locale,
                                    GError **error);
/* Fails in the same way for a type that the target lacks, and that a spoke could not create from its definition. */
MUST_CHECK bool user_type_check_creatable(const Pb__Need *wanted, uint32_t foreign_locale, GError **error);
