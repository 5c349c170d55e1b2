/* A column's default or identity, and the sequences behind it, for alteration_columns.c. No I/O. */
#pragma once

#include "spoke/alteration.h"

static inline bool column_is_serial(const Pb__ColumnDefinition *column)
{
    return g_str_has_prefix(column->default_value, "nextval('") &&
           g_str_has_suffix(column->default_value, "'::regclass)");
}

/* Whether the target's column has a default that is not the one which the source had. */
static inline bool default_is_sites(const Pb__ColumnDefinition *former, const Pb__ColumnDefinition *own)
{
    return former != NULL && !former->is_own && own->default_value[0] != '\0' &&
           strcmp(own->default_value, former->default_value) != 0;
}

/* `former` is NULL for a new column, and `own` is the target's as the steps so far leave it. */
void alteration_change_default(const Alteration *alteration, const Pb__ColumnDefinition *wanted,
                               const Pb__ColumnDefinition *former, const Pb__ColumnDefinition *own);
