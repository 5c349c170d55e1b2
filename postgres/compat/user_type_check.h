/* Whether a target's type can stand for the source's type of the same name. No I/O. */
#pragma once

#include "base/error.h"
#include "proto/definition.pb-c.h"

/* The statements that give the enum `own` the labels of `wanted` that it lacks, each in its place. */
GPtrArray *definition_label_statements(const Pb__Need *wanted, const Pb__Need *own);
/* Whether the enums are the same but for the name of at most one label. If there is one, sets the statement for that.
 */
bool definition_rename_label(const Pb__Need *wanted, const Pb__Need *own, char **statement);
/* The statements by which an operator puts `wanted` in the place of `own`. */
char *definition_replacement_sql(const Pb__Need *wanted, const Pb__Need *own);

/* Fails with ERROR_PROBLEM, and a hint with the statements that mend it, unless `own` holds the values of `wanted`
 * exactly. `foreign_locale` has the LocaleUse bits in which the two databases differ. */
MUST_CHECK bool user_type_check_fit(const Pb__Need *wanted, const Pb__Need *own, uint32_t foreign_locale,
                                    GError **error);
/* Fails in the same way for a type that the target lacks, and that a spoke could not create from its definition. */
MUST_CHECK bool user_type_check_creatable(const Pb__Need *wanted, uint32_t foreign_locale, GError **error);
