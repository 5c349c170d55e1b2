#include "target/sql/dialect/catalog_dialect.h"
#include "target/sql/dialect/sqlite/sqlite_catalog_columns.sql.h"
#include "target/sql/dialect/sqlite/sqlite_catalog_indexes.sql.h"
#include "target/sql/dialect/sqlite/sqlite_catalog_table.sql.h"

#include <glib.h>
#include <string.h>

static const char *table_name_fault(const char *name)
{
    static const char reserved[] = "sqlite_";

    return g_ascii_strncasecmp(name, reserved, strlen(reserved)) == 0 ? "starts with sqlite_" : NULL;
}

static const char *column_name_fault(const char *name G_GNUC_UNUSED)
{
    return NULL;
}

static char *fix_column(ColumnFix fix G_GNUC_UNUSED, const ColumnToFix *column G_GNUC_UNUSED)
{
    return NULL;
}

static char *drop_index(const char *table G_GNUC_UNUSED, const char *index, const char *constraint)
{
    return constraint == NULL ? g_strconcat("DROP INDEX ", index, NULL) : NULL;
}

const CatalogDialect SQLITE_CATALOG = {
    .quote = '"',
    .comparison = NAMES_IGNORE_ASCII_CASE,
    .max_columns = 2000,
    .table_name_fault = table_name_fault,
    .column_name_fault = column_name_fault,
    .table_query = SQLITE_CATALOG_TABLE_SQL,
    .columns_query = SQLITE_CATALOG_COLUMNS_SQL,
    .indexes_query = SQLITE_CATALOG_INDEXES_SQL,
    .triggers_query =
        "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE ORDER BY name",
    .tables_query = "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')",
    .first_row_only = "LIMIT 1",
    .row_id_names = (const char *const[]){"rowid", "_rowid_", "oid", NULL},
    .fix_column = fix_column,
    .drop_index = drop_index,
    .keep_references = "PRAGMA legacy_alter_table = ON; ",
};
