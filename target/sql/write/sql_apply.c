#include "target/sql/write/sql_apply.h"

#include "base/sqlstate.h"
#include "target/sql/write/sql_rows.h"
#include "target/sql/write/update_order.h"

enum {
    MEASURED_ROWS = 16
};

typedef struct {
    SqlTarget *target;
    const WriteLabel *label;
} EffectsWriter;

/* Whether two updates lack the same values, and both move their rows or neither does. */
static bool are_alike(const Effect *first, const Effect *second)
{
    for (size_t i = 0; i < first->owner->target_table->table->n_columns; i++) {
        if ((first->row[i].kind == VALUE_ABSENT) != (second->row[i].kind == VALUE_ABSENT)) {
            return false;
        }
    }
    return update_moves_row(first) == update_moves_row(second);
}

/* It is the same for most updates of a batch, even if some of them change fewer columns. */
static bool *find_assigned_columns(const Effect *effect)
{
    const TargetTable *table = effect->owner->target_table;
    bool *is_assigned = g_new(bool, table->table->n_columns);

    for (size_t i = 0; i < table->table->n_columns; i++) {
        is_assigned[i] = effect->owner->is_changed[i] && effect->row[i].kind != VALUE_ABSENT;
    }
    for (guint i = update_moves_row(effect) ? 0 : table->key_count; i-- > 0;) {
        is_assigned[index_at(table->identity, i)] = false;
    }
    return is_assigned;
}

/* The mean of the first rows, with a little more for each value. 0 for one update, or if they lack a value. */
static size_t measure_unassigned(Effect *const *effects, guint count, const bool *is_assigned)
{
    const size_t columns = effects[0]->owner->target_table->table->n_columns;
    size_t bytes = 0;

    if (count < 2 || !row_is_whole(effects[0]->row, columns)) {
        return 0;
    }
    count = MIN(count, MEASURED_ROWS);
    for (guint row = 0; row < count; row++) {
        for (size_t i = 0; i < columns; i++) {
            bytes += is_assigned[i] ? 0 : sizeof(Value) + effects[row]->row[i].length;
        }
    }
    return bytes / count;
}

static bool write_alike(const EffectsWriter *writer, Effect *const *effects, guint count, GError **error)
{
    const Effect *first = effects[0];
    const bool is_update = first->kind == RECORD_UPDATE;
    g_autofree bool *is_assigned = is_update ? find_assigned_columns(first) : NULL;
    const SqlRowsRequest request = {.kind = first->kind,
                                    .is_assigned = is_assigned,
                                    .unassigned_bytes = is_update ? measure_unassigned(effects, count, is_assigned) : 0,
                                    .is_by_key = first->kind != RECORD_INSERT && effect_has_whole_key(first),
                                    .label = writer->label};
    g_autoptr(SqlRows) rows = sql_rows_new_for(writer->target, sql_table(first->owner->target_table), &request);

    for (guint i = 0; i < count; i++) {
        if (!sql_rows_add_source(rows, effects[i]->origin, effects[i]->row, error)) {
            return false;
        }
    }
    return sql_rows_flush(rows, error);
}

static bool write_updates(const EffectsWriter *writer, const GPtrArray *unordered, GError **error)
{
    g_autoptr(GPtrArray) ordered = update_order_find(unordered);

    /* The caller then writes the changes in the source's order, in which one of the rows has stepped aside. */
    if (ordered == NULL) {
        return error_set(error, ERROR_CONFLICT, "rows of %s exchange their keys",
                         ((const Effect *)unordered->pdata[0])->owner->target_table->table->label);
    }
    Effect *const *effects = (Effect *const *)ordered->pdata;
    for (guint start = 0, end = 1; start < ordered->len; start = end++) {
        while (end < ordered->len && are_alike(effects[start], effects[end])) {
            end++;
        }
        if (!write_alike(writer, effects + start, end - start, error)) {
            return false;
        }
    }
    return true;
}

static bool write_effects(void *writer, const GPtrArray *effects, GError **error)
{
    return ((const Effect *)effects->pdata[0])->kind == RECORD_UPDATE
               ? write_updates(writer, effects, error)
               : write_alike(writer, (Effect *const *)effects->pdata, effects->len, error);
}

static SqlTarget *forget_failure(Target *target)
{
    SqlTarget *sql = sql_target(target);

    sql->failed_change = (ChangeId){0};
    sql->connection->sqlstate[0] = '\0';
    return sql;
}

static bool label_failure(SqlTarget *target, const WriteLabel *label, GError **error)
{
    const char *sqlstate = target->connection->sqlstate;

    target->failed_change = label->change;
    /* The message for a wrong number of rows has the label already. */
    if (!g_str_equal(sqlstate, MISSING_ROW) && !g_str_equal(sqlstate, TOO_MANY_ROWS)) {
        sqlstate_label_failure(label->subject, label->detail, error);
    }
    return sqlstate_add_hints(sqlstate, label->hint, label->value_hint, error);
}

bool sql_apply(Target *target, const Batch *batch, BatchPart part, const WriteLabel *label, GError **error)
{
    /* The transaction will be replayed, and is read to its end only to find its other schema changes. */
    if (sql_target(target)->needs_replay) {
        return true;
    }
    SqlTarget *sql = forget_failure(target);

    return batch_visit(batch, part, write_effects, &(EffectsWriter){sql, label}, error) ||
           label_failure(sql, label, error);
}

/* On most of these databases a TRUNCATE would commit the transaction. */
bool sql_truncate(Target *target, const TargetTable *table, Cursor condition, const WriteLabel *label, GError **error)
{
    if (sql_target(target)->needs_replay) {
        return true;
    }
    SqlTarget *sql = forget_failure(target);
    g_autofree char *statement = g_strconcat("DELETE FROM ", sql_table(table)->name, NULL);

    if (cursor_left(&condition) > 0) {
        error_set(error, ERROR_PROBLEM, "%s cannot find the rows of a partition by its bounds", sql->dialect->product);
    } else if (sql_target_write(sql, SQL_PLAIN(statement), NULL, error)) {
        return true;
    }
    return label_failure(sql, label, error);
}
