#include "target/sql/dialect/catalog_dialect.h"
#include "target/sql/dialect/mariadb/mariadb_catalog_columns.sql.h"
#include "target/sql/dialect/mariadb/mariadb_catalog_grantee.sql.h"
#include "target/sql/dialect/mariadb/mariadb_catalog_indexes.sql.h"
#include "target/sql/dialect/mariadb/mariadb_catalog_obstacles.sql.h"
#include "target/sql/dialect/mariadb/mariadb_catalog_server.sql.h"
#include "target/sql/dialect/mariadb/mariadb_catalog_table.sql.h"

#include <glib.h>
#include <string.h>

enum {
    MAX_NAME_CHARACTERS = 64,
    MAX_FILE_NAME_BYTES = 251, /* without its extension */
    MAX_COLUMNS = 1017         /* InnoDB's */
};

static const char *name_fault(const char *name)
{
    if (g_utf8_strlen(name, -1) > MAX_NAME_CHARACTERS) {
        return "is longer than 64 characters";
    }
    if (name[0] != '\0' && g_ascii_isspace(name[strlen(name) - 1])) {
        return "ends with a space";
    }
    for (const char *at = name; *at != '\0'; at = g_utf8_next_char(at)) {
        if (g_utf8_get_char(at) > 0xffff) {
            return "has a character above U+FFFF";
        }
    }
    return NULL;
}

/* A table's file has its name, with up to 5 bytes for each character that is not a letter, a digit or an underscore. */
static const char *table_name_fault(const char *name)
{
    size_t file_bytes = 0;

    for (const char *at = name; *at != '\0'; at = g_utf8_next_char(at)) {
        file_bytes += g_ascii_isalnum(*at) || *at == '_' ? 1 : 5;
    }
    if (g_str_has_prefix(name, "#mysql50#")) {
        return "starts with #mysql50#";
    }
    return file_bytes > MAX_FILE_NAME_BYTES ? "is too long for the table's file" : name_fault(name);
}

static const char *column_name_fault(const char *name)
{
    static const char *const reserved[] = {"db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id", NULL};
    g_autofree char *folded = g_ascii_strdown(name, -1);

    return g_strv_contains(reserved, folded) ? "is reserved by InnoDB" : name_fault(name);
}

/* MODIFY removes each attribute that it does not repeat. */
static char *fix_column(ColumnFix fix, const ColumnToFix *column)
{
    if (fix != COLUMN_FIX_NULLABLE) {
        return g_strdup_printf("ALTER TABLE %s MODIFY %s %s%s", column->table, column->name, column->wanted_type,
                               column->not_null ? " NOT NULL" : "");
    }
    return g_strdup_printf("ALTER TABLE %s MODIFY %s %s%s%s NULL", column->table, column->name, column->type,
                           column->collation[0] != '\0' ? " COLLATE " : "", column->collation);
}

static char *drop_index(const char *table, const char *index, const char *constraint G_GNUC_UNUSED)
{
    return g_strdup_printf("ALTER TABLE %s DROP INDEX %s", table, index);
}

/* The catalog does not show the rights that come from a role. The server checks a right before it opens the table. */
static const RightProbe RIGHT_PROBES[] = {
    {"SELECT", "SELECT 1 FROM " MISSING_TABLE, NULL},
    {"INSERT", "INSERT INTO " MISSING_TABLE " () VALUES ()", NULL},
    {"UPDATE", "UPDATE " MISSING_TABLE " SET a = 1", NULL},
    {"DELETE", "DELETE FROM " MISSING_TABLE, NULL},
    {"CREATE", "CREATE TABLE " MISSING_TABLE " (a INT, a INT)", NULL},
    {"ALTER", "ALTER TABLE " MISSING_TABLE " ADD a INT", NULL},
    {"INDEX", "CREATE INDEX a ON " MISSING_TABLE " (a)", NULL},
    {"DROP", "DROP TABLE " MISSING_TABLE, NULL},
    {"CREATE TEMPORARY TABLES", "CREATE TEMPORARY TABLE " MISSING_TABLE " (a INT, a INT)",
     "`verify` cannot read a table without a key"},
    {NULL, NULL, NULL},
};

static const char TRIGGERS_SQL[] = "SELECT trigger_name FROM information_schema.triggers "
                                   "WHERE event_object_schema = DATABASE() AND event_object_table = ? ORDER BY 1";

/* Whether case matters in a table's name depends on the server's settings, so it is taken not to. */
#define SHARED_CATALOG                                                                                      \
    {                                                                                                       \
        .quote = '`', .comparison = NAMES_IGNORE_CASE, .max_columns = MAX_COLUMNS,                          \
        .table_name_fault = table_name_fault, .column_name_fault = column_name_fault,                       \
        .table_query = MARIADB_CATALOG_TABLE_SQL, .obstacles_query = MARIADB_CATALOG_OBSTACLES_SQL,         \
        .columns_query = MARIADB_CATALOG_COLUMNS_SQL, .indexes_query = MARIADB_CATALOG_INDEXES_SQL,         \
        .triggers_query = TRIGGERS_SQL, .first_row_only = "LIMIT 1",                                        \
        .tables_query = "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()", \
        .fix_column = fix_column, .drop_index = drop_index, .server_query = MARIADB_CATALOG_SERVER_SQL,     \
        .right_probes = RIGHT_PROBES, .short_lock_waits = "SET SESSION lock_wait_timeout = 1",              \
        .grantee_query = MARIADB_CATALOG_GRANTEE_SQL,                                                       \
    }

const CatalogDialect MARIADB_CATALOG = SHARED_CATALOG;
const CatalogDialect MYSQL_CATALOG = SHARED_CATALOG;
