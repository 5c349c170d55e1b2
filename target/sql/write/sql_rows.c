#include "target/sql/write/sql_rows.h"

#include "base/sqlstate.h"
#include "target/sql/write/sql_row_group.h"
#include "target/sql/write/sql_single_row.h"

enum {
    SCRATCH_BYTES = 1024
};

struct SqlRows {
    SqlTarget *target;
    const WriteLabel *label;
    RowShape shape;
    SqlSingleRow *single;
    SqlRowGroup *group; /* NULL if all rows are written singly */
    SqlValue *values;   /* of the row that is being added, as the shape lists them */
    GStringChunk *scratch;
};

SqlRows *sql_rows_new_for(SqlTarget *target, const SqlTable *table, const SqlRowsRequest *request)
{
    SqlRows *rows = g_new(SqlRows, 1);

    *rows = (SqlRows){target, request->label,
                      row_shape_make(target->dialect, table, request->kind, request->is_assigned, request->is_by_key),
                      .scratch = g_string_chunk_new(SCRATCH_BYTES)};
    rows->single = sql_single_row_new(target, &rows->shape);
    rows->group = sql_row_group_new(target, &rows->shape, request->unassigned_bytes);
    rows->values = g_new(SqlValue, row_shape_width(&rows->shape));
    return rows;
}

SqlRows *sql_rows_new(SqlTarget *target, const SqlTable *table, RecordKind kind)
{
    return sql_rows_new_for(target, table, &(SqlRowsRequest){kind, .is_by_key = table->has_unique_key});
}

void sql_rows_free(SqlRows *rows)
{
    sql_row_group_free(rows->group);
    sql_single_row_free(rows->single);
    row_shape_clear(&rows->shape);
    g_string_chunk_free(rows->scratch);
    g_free(rows->values);
    g_free(rows);
}

static void set_sqlstate(SqlTarget *target, const char *sqlstate)
{
    g_strlcpy(target->connection->sqlstate, sqlstate, sizeof target->connection->sqlstate);
}

static bool check_count(const SqlRows *rows, int64_t found, size_t expected, GError **error)
{
    if (found == (int64_t)expected) {
        return true;
    }
    const WriteLabel *label = rows->label;
    g_autofree char *subject =
        g_strdup_printf("%s of %s", record_verb(rows->shape.kind), rows->shape.table->base.table->label);

    set_sqlstate(rows->target,
                 sqlstate_fail_row_count(found, (int64_t)expected, label != NULL ? label->subject : subject,
                                         label != NULL ? label->detail : NULL, error));
    return false;
}

static bool write_singly(SqlRows *rows, const SqlValue *values, GError **error)
{
    int64_t found = 0;

    return sql_single_row_write(rows->single, values, &found, error) && check_count(rows, found, 1, error);
}

bool sql_rows_flush(SqlRows *rows, GError **error)
{
    const size_t count = rows->group != NULL ? sql_row_group_count(rows->group) : 0;
    int64_t found = 0;

    if (count == 0) {
        return true;
    }
    const bool ok = count == 1
                        ? write_singly(rows, sql_row_group_first(rows->group), error)
                        : sql_row_group_write(rows->group, &found, error) && check_count(rows, found, count, error);
    sql_row_group_clear(rows->group);
    return ok;
}

static bool add_values(SqlRows *rows, GError **error)
{
    if (rows->group == NULL || !sql_row_group_accepts(rows->group, rows->values)) {
        return sql_rows_flush(rows, error) && write_singly(rows, rows->values, error);
    }
    return sql_row_group_add(rows->group, rows->values) ||
           (sql_rows_flush(rows, error) && sql_row_group_add(rows->group, rows->values));
}

static SqlValue *pick_values(SqlValue *result, const SqlValue *values, const GArray *indexes)
{
    for (guint i = 0; i < indexes->len; i++) {
        result[i] = values[index_at(indexes, i)];
    }
    return result + indexes->len;
}

bool sql_rows_add(SqlRows *rows, const SqlValue *identity, const SqlValue *row, GError **error)
{
    SqlValue *next = pick_values(rows->values, row, rows->shape.assigned);

    pick_values(pick_values(next, row, rows->shape.carried), identity, rows->shape.places);
    return add_values(rows, error);
}

static bool encode(SqlTarget *target, const SqlTable *table, uint32_t index, const Value *value, SqlValue *result,
                   GStringChunk *scratch, GError **error)
{
    const char *sqlstate = "";

    if (value->kind == VALUE_ABSENT) {
        error_set(error, ERROR_CORRUPT, "a row of %s lacks its value of %s", table->base.table->label,
                  table->base.table->columns[index]->name);
    } else if (sql_codec_encode(table->columns[index].codec, value, result, scratch, &sqlstate, error)) {
        return true;
    }
    set_sqlstate(target, sqlstate);
    return false;
}

/* `places` says where each of the columns is in `values`. */
static bool encode_values(SqlRows *rows, const GArray *indexes, const GArray *places, const Value *values,
                          SqlValue *result, GError **error)
{
    for (guint i = 0; i < indexes->len; i++) {
        if (!encode(rows->target, rows->shape.table, index_at(indexes, i), &values[index_at(places, i)], &result[i],
                    rows->scratch, error)) {
            return false;
        }
    }
    return true;
}

bool sql_rows_add_source(SqlRows *rows, const Value *identity, const Value *row, GError **error)
{
    const RowShape *shape = &rows->shape;
    SqlValue *carried = rows->values + shape->assigned->len;
    g_autoptr(GError) failure = NULL;

    g_string_chunk_clear(rows->scratch);
    if (!encode_values(rows, shape->matched, shape->places, identity, carried + shape->carried->len, &failure)) {
        return error_is(failure, ERROR_CONFLICT) ? check_count(rows, 0, 1, error) : error_pass(error, &failure);
    }
    return encode_values(rows, shape->assigned, shape->assigned, row, rows->values, error) &&
           encode_values(rows, shape->carried, shape->carried, row, carried, error) && add_values(rows, error);
}

bool sql_row_encode(SqlTarget *target, const SqlTable *table, const Value *row, SqlValue *result, GStringChunk *scratch,
                    GError **error)
{
    for (uint32_t i = 0; i < table->base.table->n_columns; i++) {
        result[i] = (SqlValue){0};
        if (table->columns[i].name != NULL && !encode(target, table, i, &row[i], &result[i], scratch, error)) {
            return false;
        }
    }
    return true;
}
