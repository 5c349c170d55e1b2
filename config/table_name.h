#pragma once

#include "base/error.h"

/* A name as SQL spells it, unquoted and folded. */
typedef struct {
    char *schema;
    char *name; /* NULL for `schema.*` */
} TableName;

/* Reads `schema.table` or `schema.*` as SQL would. Fails with ERROR_CONFIG. */
MUST_CHECK bool table_name_parse(const char *text, TableName *name, GError **error);
void table_name_clear(TableName *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TableName, table_name_clear)
