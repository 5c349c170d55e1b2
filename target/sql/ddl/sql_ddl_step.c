#include "target/sql/ddl/sql_ddl_step.h"

#include "target/sql/catalog/sql_names.h"
#include "target/sql/ddl/sql_ddl_session.h"
#include "target/sql/ddl/sql_indexes.h"
#include "target/sql/state/sql_table_states.h"

static void add_column_statements(const SqlTarget *target, const Pb__SqlDdlStep *step, const SqlTableInfo *info,
                                  GPtrArray *statements)
{
    g_autofree char *table = sql_quote(target->dialect, step->table);
    g_autofree char *column = sql_quote(target->dialect, step->column);
    g_autofree char *new_name = sql_quote(target->dialect, step->new_name);

    if (sql_table_info_column(target->dialect, info, step->column) == NULL) {
        return;
    }
    if (step->action == PB__SQL_DDL_STEP__ACTION__RENAME_COLUMN) {
        g_ptr_array_add(statements, g_strdup_printf("ALTER TABLE %s RENAME COLUMN %s TO %s", table, column, new_name));
        return;
    }
    sql_indexes_drop_on_column(target, info, step->column, statements);
    g_ptr_array_add(statements, g_strdup_printf("ALTER TABLE %s DROP COLUMN %s", table, column));
}

static bool add_table_rename(SqlTarget *target, const Pb__SqlDdlStep *step, GPtrArray *statements, GError **error)
{
    g_autofree char *table = sql_quote(target->dialect, step->table);
    g_autofree char *new_name = sql_quote(target->dialect, step->new_name);
    g_autofree char *spare = sql_quote(target->dialect, step->spare_name);
    g_autoptr(SqlTableInfo) replaced = NULL;

    if (step->spare_name[0] != '\0' && !sql_catalog_read_table(target->connection, step->new_name, &replaced, error)) {
        return false;
    }
    g_ptr_array_add(statements, replaced != NULL ? g_strdup_printf("RENAME TABLE %s TO %s, %s TO %s", new_name, spare,
                                                                   table, new_name)
                                                 : g_strdup_printf("ALTER TABLE %s RENAME TO %s", table, new_name));
    return true;
}

/* Returns the statements that have yet to run. */
static GPtrArray *list_statements(SqlTarget *target, const Pb__SqlDdlStep *step, GError **error)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(SqlTableInfo) info = NULL;
    g_autofree char *table = sql_quote(target->dialect, step->table);

    if (!sql_catalog_read_table(target->connection, step->table, &info, error)) {
        return NULL;
    }
    if (info == NULL) {
        return g_steal_pointer(&statements);
    }
    switch (step->action) {
    case PB__SQL_DDL_STEP__ACTION__DROP_COLUMN:
    case PB__SQL_DDL_STEP__ACTION__RENAME_COLUMN:
        add_column_statements(target, step, info, statements);
        return g_steal_pointer(&statements);
    case PB__SQL_DDL_STEP__ACTION__DROP_TABLE:
        g_ptr_array_add(statements, g_strdup_printf("DROP TABLE %s", table));
        return g_steal_pointer(&statements);
    case PB__SQL_DDL_STEP__ACTION__REBUILD_TABLE:
        /* The catalog could not show that the operator has done it. */
        if (!target->base.options->halts_on_ddl) {
            g_ptr_array_add(statements,
                            g_strdup_printf("ALTER TABLE %s %s", table, target->dialect->ddl->rebuild_clause));
        }
        return g_steal_pointer(&statements);
    case PB__SQL_DDL_STEP__ACTION__RENAME_TABLE:
        return add_table_rename(target, step, statements, error) ? g_steal_pointer(&statements) : NULL;
    default:
        error_set(error, ERROR_CORRUPT, "trailhub_ddl has a step of the unknown kind %d", (int)step->action);
        return NULL;
    }
}

static bool update_indexes(SqlTarget *target, const Pb__SqlDdlStep *step, GError **error)
{
    const Pb__SqlLayout *stored = sql_table_states_layout(target, step->subject);
    g_autoptr(Pb__SqlLayout) layout = stored != NULL ? message_copy(stored) : NULL;
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(SqlTableInfo) info = NULL;

    if (!sql_catalog_read_table(target->connection, step->table, &info, error)) {
        return false;
    }
    if (layout == NULL || info == NULL) {
        return true;
    }
    /* The earlier steps have given the columns their names. */
    for (size_t i = 0; i < layout->n_columns; i++) {
        message_take_text(&layout->columns[i]->current_name, NULL);
    }
    sql_indexes_drop_obsolete(target, layout, info, OBSOLETE_ALL, statements);
    sql_indexes_create_missing(target, layout, info, statements);
    return sql_ddl_try(target, step->subject, statements, error);
}

bool sql_ddl_step_run(SqlTarget *target, const Pb__SqlDdlStep *step, GError **error)
{
    if (step->action == PB__SQL_DDL_STEP__ACTION__UPDATE_INDEXES) {
        return update_indexes(target, step, error);
    }
    if (step->is_manual && !target->base.options->halts_on_ddl) {
        return true;
    }
    g_autofree char *table = step->column[0] != '\0' ? sql_quote(target->dialect, step->table) : NULL;
    g_autoptr(GPtrArray) statements = list_statements(target, step, error);
    g_autoptr(GError) failure = NULL;

    if (statements == NULL || sql_ddl_run(target, step->subject, table, statements, &failure)) {
        return statements != NULL;
    }
    /* The server may meanwhile have finished the same statement for an agent that was killed. */
    g_autoptr(GPtrArray) left = error_is(failure, ERROR_PROBLEM) ? list_statements(target, step, NULL) : NULL;
    if (left != NULL && left->len < statements->len && target->dialect->ddl->commits_by_itself) {
        failure->code = ERROR_RETRY;
    }
    return error_pass(error, &failure);
}
