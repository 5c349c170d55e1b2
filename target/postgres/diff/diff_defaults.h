/* A column's default or identity, and the sequences behind it, for diff_columns.c. No I/O. */
#pragma once

#include "target/postgres/diff/schema_diff.h"

static inline bool column_is_serial(const Pb__ColumnDefinition *column)
{
    return g_str_has_prefix(column->default_value, "nextval('") &&
           g_str_has_suffix(column->default_value, "'::regclass)");
}

/* Whether the target's column has a default that is not the one which the source had. Its last cast does not
 * count, since that type may have been renamed. */
static inline bool default_is_sites(const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own)
{
    const char *cast = g_strrstr(own->default_value, "::");
    const size_t length = cast != NULL ? (size_t)(cast - own->default_value) + 2 : SIZE_MAX;

    return previous != NULL && !previous->is_own && own->default_value[0] != '\0' &&
           strncmp(own->default_value, previous->default_value, length) != 0;
}

/* `former` is NULL for a new column, and `own` is the target's as the steps so far leave it. */
void schema_diff_change_default(const SchemaDiff *diff, const Pb__ColumnDefinition *wanted,
                                const Pb__ColumnDefinition *previous, const Pb__ColumnDefinition *own);
/* Comes before the target's column `attnum` of the table is dropped, or with 0 the table: keeps the sequences that it
 * owns and that other columns draw from. */
void schema_diff_keep_sequences(DdlScript *script, const char *table, uint32_t attnum, const char *source);
