/* The name of a table, or a wildcard for a schema. */
#pragma once

#include "base/error.h"

/* Both parts are as the catalog spells them: without quotes, and in lower case unless they were quoted. */
typedef struct {
    char *schema;
    char *name; /* NULL for `schema.*` */
} TableName;

/* Reads `schema.table` or `schema.*` as SQL would. Fails with ERROR_CONFIG. */
MUST_CHECK bool table_name_parse(const char *text, TableName *name, GError **error);
void table_name_clear(TableName *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TableName, table_name_clear)
