#include "target/sql/ddl/sql_columns.h"

#include "base/log.h"
#include "plan/table.h"
#include "target/ddl_errors.h"
#include "target/sql/ddl/sql_ddl_session.h"
#include "target/sql/ddl/sql_indexes.h"
#include "target/sql/ddl/sql_own_names.h"
#include "target/sql/ddl/sql_pending_ddl.h"
#include "target/sql/state/sql_table_states.h"
#include "target/sql/value/sql_literal.h"
#include "target/table_errors.h"

enum {
    SCRATCH_BYTES = 256
};

/* What a new column still needs once the table is described. */
typedef enum {
    FILL_NOTHING,
    FILL_ALL_ROWS,
    FILL_UNLESS_USED, /* it is the site's, and must hold no values of its own */
} ColumnFill;

typedef struct {
    SqlTarget *target;
    const SqlColumnChange *change;
    const char *label;
    bool halts;
    GPtrArray *dropped;  /* the columns of `previous` that leave the table */
    GPtrArray *released; /* those that stay, and belong to the site from now on */
    GPtrArray *early;    /* statements */
    ColumnFill *fills;   /* one for each column */
} ColumnPlan;

static bool in_the_way(const ColumnPlan *plan, const char *kind, const char *name, GError **error)
{
    g_autofree char *object = g_strdup_printf("%s %s", kind, name);

    return ddl_error_in_the_way(error, plan->label, object);
}

static bool exists(const ColumnPlan *plan, const char *name)
{
    return sql_table_info_column(plan->target->dialect, plan->change->info, name) != NULL;
}

static bool is_released(const ColumnPlan *plan, const char *name)
{
    bool found = false;

    for (guint i = 0; !found && i < plan->released->len; i++) {
        const Pb__SqlLayoutColumn *column = plan->released->pdata[i];
        found = sql_names_equal(plan->target->dialect, SQL_CURRENT_NAME(column), name);
    }
    return found;
}

/* Whether a column of that name exists, and the commit would leave it where it is. */
static bool is_sites(const ColumnPlan *plan, const char *name)
{
    const Pb__SqlLayout *previous = plan->change->previous;

    return exists(plan, name) && !sql_pending_ddl_drops(plan->target, SQL_CURRENT_NAME(previous), name) &&
           (!sql_layout_uses_name(plan->target->dialect, previous, name) || is_released(plan, name));
}

/* The column of `previous` that stays as `column`, or NULL. */
static const Pb__SqlLayoutColumn *find_kept(const SqlColumnChange *change, const Pb__SqlLayoutColumn *column)
{
    const Pb__SqlLayoutColumn *earlier = sql_layout_earlier_column(change->previous, change->layout, column);

    return earlier != NULL && earlier->is_own && strcmp(earlier->target_type, column->target_type) != 0 ? NULL
                                                                                                        : earlier;
}

static bool plan_removals(ColumnPlan *plan, GError **error)
{
    const SqlColumnChange *change = plan->change;
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < change->layout->n_columns; i++) {
        g_hash_table_add(kept, (void *)find_kept(change, change->layout->columns[i]));
    }
    for (size_t i = 0; i < change->previous->n_columns; i++) {
        Pb__SqlLayoutColumn *column = change->previous->columns[i];

        if (g_hash_table_contains(kept, column) || !exists(plan, SQL_CURRENT_NAME(column))) {
            continue;
        }
        /* The database would silently drop it with the column, or take the column out of it. */
        const SqlIndexInfo *index = sql_indexes_find_sites(plan->target, change->info, SQL_CURRENT_NAME(column));
        if (index != NULL && column->is_own && !plan->halts) {
            return in_the_way(plan, "index", index->name, error);
        }
        g_ptr_array_add(column->is_own || plan->halts ? plan->dropped : plan->released, column);
    }
    return true;
}

static bool keep_column(const ColumnPlan *plan, Pb__SqlLayoutColumn *column, const Pb__SqlLayoutColumn *earlier,
                        GError **error)
{
    const char *current = SQL_CURRENT_NAME(earlier);

    column->is_own = earlier->is_own;
    if (strcmp(current, column->name) == 0) {
        return true;
    }
    if (!is_sites(plan, column->name)) {
        message_take_text(&column->current_name, g_strdup(current));
        return true;
    }
    /* If the old name is gone, the site has renamed the column itself. */
    return !exists(plan, current) || in_the_way(plan, "column", column->name, error);
}

/* The value that the source's older rows have, which may not be the column's default. */
static Value missing_value(const SqlColumnChange *change, uint32_t attnum)
{
    for (size_t i = 0; i < change->definition->n_columns; i++) {
        const Pb__ColumnDefinition *column = change->definition->columns[i];

        if (column->attnum == attnum && column->has_missing) {
            return (Value){column->missing, (uint32_t)strlen(column->missing), VALUE_TEXT};
        }
    }
    return (Value){.kind = VALUE_NULL};
}

/* A DEFAULT fills the rows without rewriting them. */
static void add_column(const ColumnPlan *plan, uint32_t index)
{
    const SqlTarget *target = plan->target;
    const SqlColumnChange *change = plan->change;
    Pb__SqlLayoutColumn *column = change->layout->columns[index];
    const Value value = change->is_loading ? (Value){.kind = VALUE_NULL} : missing_value(change, column->attnum);
    g_autofree char *literal = value.kind == VALUE_TEXT
                                   ? sql_types_literal(target->dialect, change->table, index, &value,
                                                       target->base.options->stores_empty_as_null)
                                   : NULL;
    /* A hint is one line, and has no other control characters either. */
    const bool has_default = literal != NULL && !(plan->halts && g_regex_match_simple("\\p{C}", literal, 0, 0));
    g_autofree char *type =
        has_default ? g_strdup_printf("%s DEFAULT %s", column->target_type, literal) : g_strdup(column->target_type);

    column->is_own = true;
    plan->fills[index] = value.kind == VALUE_TEXT && !has_default ? FILL_ALL_ROWS : FILL_NOTHING;
    /* The name depends on all that decides the column's values, so one from an earlier attempt can be used. */
    g_autofree char *temporary =
        sql_own_name(target, OWN_NAME_NEW, "%u %u %s", change->table->oid, column->attnum, type);
    const bool was_added = exists(plan, temporary);
    if (was_added || exists(plan, column->name) || !sql_ddl_may_use_final_name(target)) {
        message_take_text(&column->current_name, g_steal_pointer(&temporary));
    }
    if (!was_added) {
        g_autofree char *table = sql_quote(target->dialect, change->info->name);
        g_autofree char *name = sql_quote(target->dialect, SQL_CURRENT_NAME(column));
        g_ptr_array_add(plan->early, g_strdup_printf("ALTER TABLE %s ADD %s %s", table, name, type));
    }
}

static bool plan_columns(ColumnPlan *plan, GError **error)
{
    const SqlColumnChange *change = plan->change;
    bool ok = plan_removals(plan, error);

    for (uint32_t i = 0; ok && i < change->layout->n_columns; i++) {
        Pb__SqlLayoutColumn *column = change->layout->columns[i];
        const Pb__SqlLayoutColumn *earlier = find_kept(change, column);

        if (earlier != NULL) {
            ok = keep_column(plan, column, earlier, error);
        } else if (is_sites(plan, column->name)) {
            plan->fills[i] = plan->halts || is_released(plan, column->name) ? FILL_ALL_ROWS : FILL_UNLESS_USED;
        } else {
            add_column(plan, i);
        }
    }
    return ok;
}

static bool check_unused(const ColumnPlan *plan, const SqlTable *table, uint32_t index, const SqlValue *value,
                         GError **error)
{
    const SqlColumn *column = &table->columns[index];
    const bool compares = value->kind != SQL_VALUE_NULL && !column->codec->is_large_object;
    g_autoptr(GString) sql = g_string_new(NULL);
    int64_t count = 0;

    g_string_printf(sql, "SELECT COUNT(*) FROM %s WHERE %s IS NOT NULL", table->name, column->name);
    if (compares) {
        g_string_append_printf(sql, " AND %s <> %s", column->name, column->codec->parameter);
    }
    const SqlStatement query = {sql->str, value, compares ? 1 : 0, &column->codec->binding, 1};
    return sql_query_integer(plan->target->connection, &query, &count, error) &&
           (count == 0 || in_the_way(plan, "column", plan->change->layout->columns[index]->name, error));
}

static bool fill_column(const ColumnPlan *plan, const SqlTable *table, uint32_t index, bool *needs_load, GError **error)
{
    const SqlColumn *column = &table->columns[index];
    const Value missing = missing_value(plan->change, plan->change->layout->columns[index]->attnum);
    g_autoptr(GStringChunk) scratch = g_string_chunk_new(SCRATCH_BYTES);
    const char *sqlstate = NULL;
    SqlValue value = {0};

    /* A load finds out whether any row still has the value that the target cannot hold. */
    if (missing.kind == VALUE_TEXT && !sql_codec_encode(column->codec, &missing, &value, scratch, &sqlstate, NULL)) {
        *needs_load = true;
        value = (SqlValue){0};
    }
    if (plan->fills[index] == FILL_UNLESS_USED && !check_unused(plan, table, index, &value, error)) {
        return false;
    }
    if (*needs_load || plan->change->is_loading) {
        return true;
    }
    const bool is_null = value.kind == SQL_VALUE_NULL;
    g_autofree char *sql =
        is_null
            ? g_strdup_printf("UPDATE %s SET %s = NULL WHERE %s IS NOT NULL", table->name, column->name, column->name)
            : g_strdup_printf("UPDATE %s SET %s = %s", table->name, column->name, column->codec->parameter);
    const SqlStatement update = {sql, &value, is_null ? 0 : 1, &column->codec->binding, 1};
    return sql_target_write(plan->target, &update, NULL, error) || ddl_error_interrupted(error, plan->label);
}

static void drop_columns(const ColumnPlan *plan)
{
    for (guint i = 0; i < plan->dropped->len; i++) {
        const Pb__SqlLayoutColumn *column = plan->dropped->pdata[i];
        const char *name = SQL_CURRENT_NAME(column);
        const bool is_ours = column->is_own && sql_indexes_find_sites(plan->target, plan->change->info, name) == NULL;

        sql_pending_ddl_drop(plan->target, plan->label, SQL_CURRENT_NAME(plan->change->previous), name,
                             is_ours ? DROP_BY_SPOKE : DROP_BY_OPERATOR);
    }
}

static void log_generated_columns(const ColumnPlan *plan)
{
    const SqlColumnChange *change = plan->change;

    for (size_t i = 0; i < change->definition->n_columns; i++) {
        const Pb__ColumnDefinition *column = change->definition->columns[i];
        g_autofree char *name = sql_column_name(plan->target->dialect, column->name);

        if ((change->is_loading || column->attnum > change->previous->last_attnum) &&
            table_is_unsent_column(change->table, column->name) && !is_sites(plan, name)) {
            log_info(plan->target->base.who,
                     "does without the column %s of %s: the source generates it, and does not send it", column->name,
                     plan->label);
        }
    }
}

SqlTable *sql_columns_use_layout(SqlTarget *target, const Pb__Table *table, const Pb__SqlLayout *layout, GError **error)
{
    SqlTable *described = NULL;

    sql_table_states_set_layout(target, table->label, message_copy(layout));
    sql_pending_ddl_follow_layout(target, table->label);
    if (!sql_table_describe(target, table, &described, error)) {
        return NULL;
    }
    if (described == NULL) {
        table_error_gone(error, table->label);
    } else if (!sql_table_check_fit(described, error)) {
        target_table_free(&g_steal_pointer(&described)->base);
    }
    return described;
}

SqlTable *sql_columns_change(SqlTarget *target, const SqlColumnChange *change, bool *needs_load, GError **error)
{
    Pb__SqlLayout *layout = change->layout;
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    g_autoptr(GPtrArray) released = g_ptr_array_new();
    g_autoptr(GPtrArray) early = g_ptr_array_new_with_free_func(g_free);
    g_autofree ColumnFill *fills = g_new0(ColumnFill, layout->n_columns);
    g_autofree char *name = sql_quote(target->dialect, change->info->name);
    ColumnPlan plan = {target, change, change->table->label, target->base.options->halts_on_ddl, dropped, released,
                       early,  fills};

    layout->is_own = change->previous->is_own;
    message_take_text(&layout->current_name, g_strdup(change->previous->current_name));
    if (!plan_columns(&plan, error)) {
        return NULL;
    }
    sql_indexes_drop_obsolete(target, layout, change->info, OBSOLETE_UNIQUE, early);
    if (!sql_ddl_run_early(target, plan.label, name, early,
                           change->is_loading ? WRITTEN_ROWS_COMMIT : WRITTEN_ROWS_REPLAY, error)) {
        return NULL;
    }
    drop_columns(&plan);
    log_generated_columns(&plan);
    SqlTable *described = sql_columns_use_layout(target, change->table, layout, error);
    for (uint32_t i = 0; described != NULL && i < layout->n_columns; i++) {
        if (fills[i] != FILL_NOTHING && !fill_column(&plan, described, i, needs_load, error)) {
            target_table_free(&g_steal_pointer(&described)->base);
        }
    }
    return described;
}
