/* The columns of a table's definition, or the attributes of a composite type. */
#pragma once

#include "postgres/client/rows.h"
#include "proto/definition.pb-c.h"

/* What the parts of a definition that have been read so far depend on. Start with it zeroed. */
typedef struct {
    bool may_have_needs;
    uint32_t locale_use;
} Requirements;

/* `relation` is a label or an OID. Adds to `requirements`. The caller owns the columns, even after a failure. */
MUST_CHECK bool column_definitions_read(Database *database, const char *relation, Pb__ColumnDefinition ***columns,
                                        size_t *count, Requirements *requirements, GError **error);
/* The same from the rows of column_definitions.sql. Does not set the columns' functions, their use of the locale, or
 * obstacles from partitions. No I/O. */
void column_definitions_from(const Rows *rows, Pb__ColumnDefinition ***columns, size_t *count);
