#include "target/sql/ddl/sql_pending_ddl.h"

#include "target/sql/ddl/sql_ddl_session.h"
#include "target/sql/ddl/sql_ddl_step.h"
#include "target/sql/ddl/sql_indexes.h"
#include "target/sql/ddl/sql_own_names.h"
#include "target/sql/ddl/sql_step_order.h"
#include "target/sql/state/sql_state_schema.h"
#include "target/sql/state/sql_table_states.h"

/* Nothing is renamed before the commit, so a current name identifies a table or column until then. */
struct SqlPendingDdl {
    GPtrArray *labels; /* of the tables that follow their layouts */
    GPtrArray *drops;  /* of Pb__SqlDdlStep */
    bool drops_leftovers;
    bool is_recorded;
};

static GPtrArray *steps_new(void)
{
    return g_ptr_array_new_with_free_func(message_free);
}

static SqlPendingDdl *pending_of(SqlTarget *target)
{
    if (target->pending_ddl == NULL) {
        target->pending_ddl = g_new(SqlPendingDdl, 1);
        *target->pending_ddl = (SqlPendingDdl){.labels = g_ptr_array_new_with_free_func(g_free), .drops = steps_new()};
    }
    target->base.in_transaction = true;
    return target->pending_ddl;
}

void sql_pending_ddl_free(SqlPendingDdl *pending)
{
    if (pending != NULL) {
        g_ptr_array_unref(pending->labels);
        g_ptr_array_unref(pending->drops);
        g_free(pending);
    }
}

void sql_pending_ddl_follow_layout(SqlTarget *target, const char *label)
{
    GPtrArray *labels = pending_of(target)->labels;

    if (!g_ptr_array_find_with_equal_func(labels, label, g_str_equal, NULL)) {
        g_ptr_array_add(labels, g_strdup(label));
    }
}

void sql_pending_ddl_drop(SqlTarget *target, const char *label, const char *table, const char *column, SqlDropKind kind)
{
    if (sql_pending_ddl_drops(target, table, column)) {
        return;
    }
    Pb__SqlDdlStep *step =
        sql_step_new(column != NULL ? PB__SQL_DDL_STEP__ACTION__DROP_COLUMN : PB__SQL_DDL_STEP__ACTION__DROP_TABLE,
                     label, table, column, NULL);
    step->is_manual = kind == DROP_BY_OPERATOR;
    g_ptr_array_add(pending_of(target)->drops, step);
}

bool sql_pending_ddl_drops(const SqlTarget *target, const char *table, const char *column)
{
    for (guint i = 0; target->pending_ddl != NULL && i < target->pending_ddl->drops->len; i++) {
        const Pb__SqlDdlStep *drop = target->pending_ddl->drops->pdata[i];

        if (sql_names_equal(target->dialect, drop->table, table) &&
            sql_names_equal(target->dialect, drop->column, column != NULL ? column : "")) {
            return true;
        }
    }
    return false;
}

bool sql_pending_ddl_frees_name(const SqlTarget *target, const char *table)
{
    for (guint i = 0; target->pending_ddl != NULL && i < target->pending_ddl->labels->len; i++) {
        const Pb__SqlLayout *layout = sql_table_states_layout(target, target->pending_ddl->labels->pdata[i]);

        if (layout != NULL && sql_names_equal(target->dialect, layout->current_name, table)) {
            return true;
        }
    }
    return sql_pending_ddl_drops(target, table, NULL);
}

void sql_pending_ddl_drop_leftovers(SqlTarget *target)
{
    pending_of(target)->drops_leftovers = true;
}

/* With a NULL table, those of tables. The array borrows them. */
static GPtrArray *select_drops(const SqlTarget *target, const char *table)
{
    GPtrArray *selected = g_ptr_array_new();

    for (guint i = 0; i < target->pending_ddl->drops->len; i++) {
        Pb__SqlDdlStep *drop = target->pending_ddl->drops->pdata[i];

        if (drop->column[0] == '\0' ? table == NULL
                                    : table != NULL && sql_names_equal(target->dialect, drop->table, table)) {
            g_ptr_array_add(selected, drop);
        }
    }
    return selected;
}

static void plan_columns(SqlTarget *target, const char *label, const Pb__SqlLayout *layout, const SqlTableInfo *info,
                         GPtrArray *steps)
{
    const char *table = SQL_CURRENT_NAME(layout);
    g_autoptr(GPtrArray) renames = steps_new();

    /* A leftover is dropped only now, because a replay may need it for a later change of the same transaction. */
    for (guint i = 0; i < info->columns->len; i++) {
        const char *name = ((const SqlColumnInfo *)info->columns->pdata[i])->name;

        if (sql_own_name_is_of_kind(target, OWN_NAME_NEW, name) &&
            !sql_layout_uses_name(target->dialect, layout, name)) {
            sql_pending_ddl_drop(target, label, table, name, DROP_BY_SPOKE);
        }
    }
    for (size_t i = 0; i < layout->n_columns; i++) {
        const Pb__SqlLayoutColumn *column = layout->columns[i];

        if (strcmp(SQL_CURRENT_NAME(column), column->name) != 0) {
            g_ptr_array_add(renames, sql_step_new(PB__SQL_DDL_STEP__ACTION__RENAME_COLUMN, label, table,
                                                  column->current_name, column->name));
        }
    }
    g_autoptr(GPtrArray) drops = select_drops(target, table);
    sql_steps_order(target, drops, renames, steps);
}

static bool changes_indexes(const SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *info)
{
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);

    sql_indexes_drop_obsolete(target, layout, info, OBSOLETE_ALL, statements);
    sql_indexes_create_missing(target, layout, info, statements);
    return statements->len > 0;
}

/* A reader's snapshot may be from the time of the load. It would find the table empty once that has replaced the old
 * one. After a rebuild, the reader gets an error instead. */
static bool needs_rebuild(const SqlTarget *target, const Pb__SqlLayout *layout)
{
    return target->dialect->ddl->rebuild_clause != NULL &&
           sql_own_name_is_of_kind(target, OWN_NAME_NEW, layout->current_name) &&
           sql_pending_ddl_drops(target, layout->name, NULL);
}

static bool plan_leftover_tables(SqlTarget *target, GError **error)
{
    g_autoptr(GHashTable) tables = sql_catalog_list_tables(target->connection, error);
    g_autoptr(GList) names = tables != NULL ? g_hash_table_get_values(tables) : NULL;

    for (const GList *each = names; each != NULL; each = each->next) {
        if (sql_own_name_is_of_source(target, OWN_NAME_NEW, each->data) &&
            !sql_pending_ddl_frees_name(target, each->data)) {
            sql_pending_ddl_drop(target, each->data, each->data, NULL, DROP_BY_SPOKE);
        }
    }
    return tables != NULL;
}

/* Columns come first, while their tables have the current names. Indexes come last, because they take longest. */
static GPtrArray *plan_steps(SqlTarget *target, GError **error)
{
    const SqlPendingDdl *pending = target->pending_ddl;
    g_autoptr(GPtrArray) steps = steps_new();
    g_autoptr(GPtrArray) renames = steps_new();
    g_autoptr(GPtrArray) indexes = steps_new();

    for (guint i = 0; i < pending->labels->len; i++) {
        const char *label = pending->labels->pdata[i];
        const Pb__SqlLayout *layout = sql_table_states_layout(target, label);
        g_autoptr(SqlTableInfo) info = NULL;

        if (layout != NULL && !sql_catalog_read_table(target->connection, SQL_CURRENT_NAME(layout), &info, error)) {
            return NULL;
        }
        if (info == NULL) {
            continue;
        }
        plan_columns(target, label, layout, info, steps);
        if (needs_rebuild(target, layout)) {
            g_ptr_array_add(
                steps, sql_step_new(PB__SQL_DDL_STEP__ACTION__REBUILD_TABLE, label, layout->current_name, NULL, NULL));
        }
        if (strcmp(SQL_CURRENT_NAME(layout), layout->name) != 0) {
            g_ptr_array_add(renames, sql_step_new(PB__SQL_DDL_STEP__ACTION__RENAME_TABLE, label, layout->current_name,
                                                  NULL, layout->name));
        }
        if (changes_indexes(target, layout, info)) {
            g_ptr_array_add(indexes,
                            sql_step_new(PB__SQL_DDL_STEP__ACTION__UPDATE_INDEXES, label, layout->name, NULL, NULL));
        }
    }
    if (pending->drops_leftovers && !plan_leftover_tables(target, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) drops = select_drops(target, NULL);
    sql_steps_order(target, drops, renames, steps);
    g_ptr_array_extend_and_steal(steps, g_steal_pointer(&indexes));
    return g_steal_pointer(&steps);
}

static bool insert_step(SqlTarget *target, guint number, const Pb__SqlDdlStep *step, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(step);
    SqlStatement *insert = SQL_STATEMENT("INSERT INTO trailhub_ddl (source, step_number, step) VALUES (?, ?, ?)",
                                         sql_text(target->base.source), sql_integer(number),
                                         sql_bytes(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed)));

    insert->bindings = (const SqlBinding[]){BIND_TEXT, BIND_INTEGER, BIND_LONG_BYTES};
    return sql_state_write(target, insert, NULL, error);
}

bool sql_pending_ddl_record(SqlTarget *target, GError **error)
{
    if (target->needs_replay) {
        return error_set(error, ERROR_RETRY, "the changes around a schema change are applied again");
    }
    if (target->pending_ddl == NULL) {
        return true;
    }
    const bool runs_later = target->dialect->ddl->commits_by_itself || target->base.options->halts_on_ddl;
    g_autoptr(GPtrArray) steps = plan_steps(target, error);
    bool ok = steps != NULL;

    for (guint i = 0; ok && i < steps->len; i++) {
        ok = runs_later ? insert_step(target, i + 1, steps->pdata[i], error)
                        : sql_ddl_step_run(target, steps->pdata[i], error);
    }
    target->pending_ddl->is_recorded = ok && runs_later && steps->len > 0;
    return ok;
}

bool sql_pending_ddl_run(SqlTarget *target, GError **error)
{
    const bool is_recorded = target->pending_ddl != NULL && target->pending_ddl->is_recorded;

    g_clear_pointer(&target->pending_ddl, sql_pending_ddl_free);
    return !is_recorded || sql_pending_ddl_resume(target, error);
}

typedef struct {
    GArray *numbers; /* of int64_t */
    GPtrArray *steps;
} RecordedSteps;

static Pb__SqlDdlStep *unpack_step(const SqlValue *stored, GError **error)
{
    if (stored->kind != SQL_VALUE_BYTES) {
        error_set(error, ERROR_CORRUPT, "trailhub_ddl has a row that trailhub did not write");
        return NULL;
    }
    return message_unpack(&pb__sql_ddl_step__descriptor, stored->bytes, stored->length, error);
}

static bool add_recorded(void *context, const SqlValue *row, GError **error)
{
    RecordedSteps *recorded = context;
    const int64_t number = sql_state_integer(&row[0]);
    Pb__SqlDdlStep *step = unpack_step(&row[1], error);

    if (step != NULL) {
        g_array_append_val(recorded->numbers, number);
        g_ptr_array_add(recorded->steps, step);
    }
    return step != NULL;
}

/* Each step is deleted before the next one runs. So only the first can have run already, and nothing has undone it. */
static bool run_recorded(SqlTarget *target, const RecordedSteps *recorded, GError **error)
{
    g_autoptr(SqlDdlLock) lock = sql_ddl_lock(target, error);
    bool ok = lock != NULL;

    for (guint i = 0; ok && i < recorded->steps->len; i++) {
        ok = sql_ddl_step_run(target, recorded->steps->pdata[i], error) &&
             sql_state_write(target,
                             SQL_STATEMENT("DELETE FROM trailhub_ddl WHERE source = ? AND step_number = ?",
                                           sql_text(target->base.source),
                                           sql_integer(g_array_index(recorded->numbers, int64_t, i))),
                             NULL, error) &&
             sql_ddl_commit(target, error);
    }
    target->base.in_transaction = target->connection->in_transaction;
    return ok;
}

bool sql_pending_ddl_resume(SqlTarget *target, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GPtrArray) steps = steps_new();
    RecordedSteps recorded = {numbers, steps};
    const SqlReader reader = {(const SqlBinding[]){BIND_INTEGER, BIND_LONG_BYTES}, 2, add_recorded, &recorded};

    return sql_state_query(
               target,
               SQL_STATEMENT("SELECT step_number, step FROM trailhub_ddl WHERE source = ? ORDER BY step_number",
                             sql_text(target->base.source)),
               &reader, error) &&
           (steps->len == 0 || run_recorded(target, &recorded, error));
}

typedef struct {
    const SqlTarget *target;
    const char *table;
    char *source; /* of a step that names the table */
} NameSearch;

static bool note_source(void *context, const SqlValue *row, GError **error)
{
    NameSearch *search = context;
    Pb__SqlDdlStep *step = unpack_step(&row[1], error);

    if (step == NULL) {
        return false;
    }
    if (search->source == NULL && sql_names_equal(search->target->dialect, step->table, search->table)) {
        search->source = sql_value_copy_text(&row[0]);
    }
    message_free(step);
    return true;
}

bool sql_pending_ddl_check_released(SqlTarget *target, const char *table, GError **error)
{
    NameSearch search = {target, table, NULL};
    const SqlReader reader = {(const SqlBinding[]){BIND_TEXT, BIND_LONG_BYTES}, 2, note_source, &search};
    const bool ok = sql_state_query(
        target, SQL_STATEMENT("SELECT source, step FROM trailhub_ddl WHERE source <> ?", sql_text(target->base.source)),
        &reader, error);
    g_autofree char *source = search.source;

    if (!ok || source == NULL) {
        return ok;
    }
    error_set(error, ERROR_PROBLEM, "the table %s on the target has yet to be renamed or dropped for source %s", table,
              source);
    return error_hint(error,
                      "let the spoke finish that change; or, if that source is no longer used, run on the target: "
                      "DELETE FROM trailhub_ddl WHERE source = '%s'",
                      source);
}
