#include "target/sql/ddl/sql_rename.h"

#include "plan/table.h"
#include "target/ddl_errors.h"
#include "target/sql/ddl/sql_own_names.h"
#include "target/sql/ddl/sql_own_table.h"
#include "target/sql/ddl/sql_pending_ddl.h"
#include "target/sql/state/sql_table_states.h"
#include "target/table_moves.h"

/* A table that the site created keeps its rows. With `ddl: stop`, the operator keeps a table by renaming it. */
static bool drop_table(Target *target, const char *label, const StoredTableState *stored G_GNUC_UNUSED, bool *is_gone,
                       GError **error)
{
    SqlTarget *sql = sql_target(target);
    const Pb__SqlLayout *layout = sql_table_states_layout(sql, label);
    const bool halts = target->options->halts_on_ddl;
    g_autoptr(SqlTableInfo) info = NULL;

    if (layout == NULL || (!layout->is_own && !halts)) {
        return true;
    }
    if (!sql_catalog_read_table(sql->connection, SQL_CURRENT_NAME(layout), &info, error)) {
        return false;
    }
    g_autofree char *addition = info != NULL ? sql_own_table_find_addition(sql, layout, info) : NULL;
    if (addition != NULL && !halts) {
        return ddl_error_in_the_way(error, label, addition);
    }
    sql_pending_ddl_drop(sql, label, SQL_CURRENT_NAME(layout), NULL,
                         layout->is_own && addition == NULL ? DROP_BY_SPOKE : DROP_BY_OPERATOR);
    sql_table_states_forget(sql, label);
    *is_gone = true;
    return true;
}

/* An error here would keep the spoke from ever seeing a fix on the source or in the configuration. So the table stays
 * behind, and the load under its new name says what is wrong. Two labels can have the same name on the target. */
static bool accepts_name(Target *target, const TableMove *move)
{
    const SqlTarget *sql = sql_target(target);
    g_autofree char *name = sql_table_name(sql->dialect, move->table->schema, move->table->name);
    const char *owner = sql_table_states_owner(sql, name);
    g_autoptr(GError) refusal = NULL;

    return sql_names_check(sql->dialect, move->table, &refusal) &&
           (owner == NULL || strcmp(owner, move->label) == 0 || strcmp(owner, move->table->label) == 0);
}

static char *spare_label(guint move)
{
    return g_strdup_printf("trailhub renames %u", move);
}

/* Several tables may be swapping labels, so they first get spare ones. */
static void move_states(SqlTarget *target, const GArray *moves)
{
    for (guint i = 0; moves->len > 1 && i < moves->len; i++) {
        const TableMove *move = &g_array_index(moves, TableMove, i);
        g_autofree char *spare = spare_label(i);

        sql_table_states_rename(target, move->label,
                                &(Pb__Alias){.schema = move->stored->schema, .name = spare, .label = spare},
                                table_source(move->table).label);
    }
    for (guint i = 0; i < moves->len; i++) {
        const TableMove *move = &g_array_index(moves, TableMove, i);
        const Pb__Alias to = table_target(move->table);
        g_autofree char *spare = spare_label(i);

        sql_table_states_rename(target, moves->len > 1 ? spare : move->label, &to, table_source(move->table).label);
    }
}

static void rename_layout(SqlTarget *target, const Pb__Table *table)
{
    Pb__SqlLayout *layout = message_copy(sql_table_states_layout(target, table->label));

    message_take_text(&layout->current_name, g_strdup(SQL_CURRENT_NAME(layout)));
    message_take_text(&layout->name, sql_table_name(target->dialect, table->schema, table->name));
    sql_table_states_set_layout(target, table->label, layout);
    sql_pending_ddl_follow_layout(target, table->label);
}

/* After all layouts have their new names. */
static bool check_name_is_free(SqlTarget *target, const Pb__Table *table, GError **error)
{
    g_autoptr(Pb__SqlLayout) layout = message_copy(sql_table_states_layout(target, table->label));
    g_autoptr(SqlTableInfo) occupant = NULL;
    g_autoptr(SqlTableInfo) own = NULL;

    if (!sql_pending_ddl_check_released(target, layout->name, error) ||
        !sql_catalog_read_table(target->connection, layout->name, &occupant, error)) {
        return false;
    }
    if (occupant == NULL || sql_pending_ddl_frees_name(target, layout->name)) {
        return true;
    }
    if (!sql_catalog_read_table(target->connection, layout->current_name, &own, error)) {
        return false;
    }
    if (own != NULL) {
        g_autofree char *object = g_strconcat("table ", occupant->name, NULL);
        return ddl_error_in_the_way(error, table->label, object);
    }
    /* The operator has renamed the table already. */
    message_take_text(&layout->current_name, NULL);
    sql_table_states_set_layout(target, table->label, g_steal_pointer(&layout));
    return true;
}

static bool has_new_table(const SqlTarget *target, const Pb__Plan *plan)
{
    bool has = false;

    for (size_t i = 0; !has && i < plan->n_tables; i++) {
        has = sql_table_states_find(target, plan->tables[i]->label) == NULL;
    }
    return has;
}

bool sql_rename(Target *target, const Pb__Cut *cut, GHashTable *stored, bool *has_changed, GError **error)
{
    SqlTarget *sql = sql_target(target);
    g_autoptr(GArray) moves =
        table_moves_plan(target, cut, stored, &(TableMover){drop_table, accepts_name}, has_changed, error);
    bool ok = moves != NULL;

    if (!ok || !*has_changed) {
        return ok;
    }
    move_states(sql, moves);
    for (guint i = 0; i < moves->len; i++) {
        rename_layout(sql, g_array_index(moves, TableMove, i).table);
    }
    for (guint i = 0; ok && i < moves->len; i++) {
        ok = check_name_is_free(sql, g_array_index(moves, TableMove, i).table, error);
    }
    /* A new table may need a name that has just been given up. Only a cut brings one, and no change precedes that. */
    return ok && (!has_new_table(sql, cut->plan) || target_commit_in_place(target, error));
}
