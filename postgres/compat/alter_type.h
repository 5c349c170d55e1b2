/* Compares a target's type (`own`) with the source's type of the same name (`wanted`), and builds the statements that
 * alter it. No I/O. */
#pragma once

#include "proto/definition.pb-c.h"

#include <glib.h>
#include <stdbool.h>

/* Whether `own` is what a spoke would create for `wanted`, or an enum that only lacks labels. */
bool type_is_current(const Pb__Need *wanted, const Pb__Need *own);
/* Whether the labels that both have are in the same order. */
bool type_sorts_alike(const Pb__Need *one, const Pb__Need *other);
/* The statements that give the composite or row type `own` the attributes of `wanted`. Sets `*drops` if one of them
 * drops an attribute. */
GPtrArray *type_attribute_statements(const Pb__Need *wanted, const Pb__Need *own, bool *drops);
/* The statements that give the enum `own` the labels of `wanted` that it lacks, each in its place. */
GPtrArray *enum_add_label_statements(const Pb__Need *wanted, const Pb__Need *own);
/* Whether the enums are equal except for the name of at most one label. If one differs, sets the statement that renames
 * it. */
bool enum_rename_label(const Pb__Need *wanted, const Pb__Need *own, char **statement);
/* The statements with which an operator replaces `own` by `wanted`. */
char *type_replacement_sql(const Pb__Need *wanted, const Pb__Need *own);

static inline bool type_has_attributes(const Pb__Need *need)
{
    return need->kind == PB__NEED__KIND__COMPOSITE || need->kind == PB__NEED__KIND__ROW_TYPE;
}
