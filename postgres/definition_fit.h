/* Whether a target's type can stand for the source's type of the same name. No I/O. */
#pragma once

#include "base/error.h"
#include "proto/definition.pb-c.h"

/* Whether every value of the type `source` reads back the same from `target`. Both are as format_type() spells them,
 * with no domains in them. Types of one name are taken to be alike: definition_check_fit() is for those. */
bool definition_type_holds(const char *source, const char *target);

/* The statements that give the enum `own` the labels of `wanted` that it lacks, each in its place. */
GPtrArray *definition_label_statements(const Pb__Need *wanted, const Pb__Need *own);

/* Fails with ERROR_PROBLEM, and a hint with the statements that mend it, unless `own` holds the values of `wanted`
 * exactly. `foreign_locale` has the LocaleUse bits in which the two databases differ. */
MUST_CHECK bool definition_check_fit(const Pb__Need *wanted, const Pb__Need *own, uint32_t foreign_locale,
                                     GError **error);
