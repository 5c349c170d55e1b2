#include "target/sql/dialect/catalog_dialect.h"
#include "target/sql/dialect/oracle/oracle_catalog_columns.sql.h"
#include "target/sql/dialect/oracle/oracle_catalog_indexes.sql.h"
#include "target/sql/dialect/oracle/oracle_catalog_obstacles.sql.h"
#include "target/sql/dialect/oracle/oracle_catalog_server.sql.h"
#include "target/sql/dialect/oracle/oracle_catalog_table.sql.h"

#include <glib.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 128
};

static const char *name_fault(const char *name)
{
    if (strlen(name) > MAX_NAME_BYTES) {
        return "is longer than 128 bytes";
    }
    return strchr(name, '"') != NULL ? "has a double quote" : NULL;
}

/* A table in the user's schema would hide the public synonym of the same name from trailhub's own queries. */
static const char *table_name_fault(const char *name)
{
    static const char *const needed[] = {"DUAL",
                                         "ALL_CONSTRAINTS",
                                         "ALL_IND_COLUMNS",
                                         "ALL_INDEXES",
                                         "ALL_OBJECTS",
                                         "ALL_TAB_COLS",
                                         "ALL_TAB_IDENTITY_COLS",
                                         "ALL_TRIGGERS",
                                         "NLS_DATABASE_PARAMETERS",
                                         "SESSION_PRIVS",
                                         "USER_TS_QUOTAS",
                                         NULL};

    return g_strv_contains(needed, name) ? "is that of a system table" : name_fault(name);
}

static const char *column_name_fault(const char *name)
{
    return strcmp(name, "ROWID") == 0 || strcmp(name, "ROWNUM") == 0 ? "is that of a pseudocolumn" : name_fault(name);
}

/* Oracle changes the type of a column only within narrow limits, such as while the column is empty. */
static char *fix_column(ColumnFix fix, const ColumnToFix *column)
{
    return fix == COLUMN_FIX_TYPE ? NULL
                                  : g_strdup_printf("ALTER TABLE %s MODIFY (%s %s)", column->table, column->name,
                                                    column->is_identity ? "DROP IDENTITY" : "NULL");
}

static char *drop_index(const char *table, const char *index, const char *constraint)
{
    return constraint != NULL ? g_strdup_printf("ALTER TABLE %s DROP CONSTRAINT %s DROP INDEX", table, constraint)
                              : g_strconcat("DROP INDEX ", index, NULL);
}

/* Oracle's ODBC driver scans a statement itself, so the comments on the queries are here and not in their files. */
const CatalogDialect ORACLE_CATALOG = {
    .quote = '"',
    .folds_to_upper_case = true,
    .comparison = NAMES_EXACT,
    .max_columns = 1000,
    .table_name_fault = table_name_fault,
    .column_name_fault = column_name_fault,
    /* Namespace 1 has all that cannot share a name with a table. A materialized view is also listed as a table, so the
       order puts it first. */
    .table_query = ORACLE_CATALOG_TABLE_SQL,
    /* A session cannot turn foreign keys off. One from this table or to it would refuse the order in which rows are
       written, or delete other rows. */
    .obstacles_query = ORACLE_CATALOG_OBSTACLES_SQL,
    /* NUMBER(*, s) has a scale and no precision. DATA_DEFAULT is a LONG, which no expression can read. */
    .columns_query = ORACLE_CATALOG_COLUMNS_SQL,
    /* A constraint can be enforced through an index that is not unique itself. An expression shows as a hidden column.
     */
    .indexes_query = ORACLE_CATALOG_INDEXES_SQL,
    .triggers_query = "SELECT trigger_name FROM all_triggers WHERE table_owner = SYS_CONTEXT('USERENV', "
                      "'CURRENT_SCHEMA') AND table_name = ? AND status = 'ENABLED' ORDER BY trigger_name",
    .tables_query = "SELECT object_name FROM all_objects WHERE owner = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') "
                    "AND object_type IN ('TABLE', 'VIEW')",
    .first_row_only = "WHERE ROWNUM = 1",
    .row_id_names = (const char *const[]){"ROWID", NULL},
    .fix_column = fix_column,
    .drop_index = drop_index,
    .server_query = ORACLE_CATALOG_SERVER_SQL,
};
