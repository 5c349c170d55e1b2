#include "target/sql/write/sql_single_row.h"

struct SqlSingleRow {
    SqlTarget *target;
    const RowShape *shape;
    char *usual_sql; /* for a row whose NULLs need no statement of their own; NULL until one comes */
    SqlValue *values;
    SqlBinding *bindings;
    size_t count;
};

typedef struct {
    const RowShape *shape;
    const SqlValue *matched;
    char *row_id; /* of the first row that has the same large objects */
} RowSearch;

SqlSingleRow *sql_single_row_new(SqlTarget *target, const RowShape *shape)
{
    const size_t room = shape->assigned->len + shape->matched->len + 1;
    SqlSingleRow *single = g_new(SqlSingleRow, 1);

    *single = (SqlSingleRow){target, shape, NULL, g_new(SqlValue, room), g_new(SqlBinding, room), 0};
    return single;
}

void sql_single_row_free(SqlSingleRow *single)
{
    g_free(single->usual_sql);
    g_free(single->values);
    g_free(single->bindings);
    g_free(single);
}

static void add_parameter(SqlSingleRow *single, SqlValue value, SqlBinding binding)
{
    single->values[single->count] = value;
    single->bindings[single->count++] = binding;
}

static void add_assigned(SqlSingleRow *single, const SqlValue *values)
{
    const RowShape *shape = single->shape;

    for (guint i = 0; i < shape->assigned->len; i++) {
        add_parameter(single, values[i], row_shape_column(shape, shape->assigned, i)->codec->binding);
    }
}

static void add_matched(SqlSingleRow *single, const SqlValue *matched)
{
    const RowShape *shape = single->shape;

    for (guint i = 0; i < shape->matched->len; i++) {
        const SqlCodec *codec = row_shape_column(shape, shape->matched, i)->codec;
        if (!codec->is_large_object && !row_shape_omits(shape, &matched[i])) {
            add_parameter(single, matched[i], codec->binding);
        }
    }
}

static SqlStatement take_parameters(SqlSingleRow *single, const char *sql)
{
    const SqlStatement statement = {sql, single->values, single->count, single->bindings, 1};

    single->count = 0;
    return statement;
}

/* The codec of a large object that must be compared, or else NULL. */
static SqlCodec *compared_object(const RowShape *shape, const SqlValue *matched, guint i)
{
    SqlCodec *codec = row_shape_column(shape, shape->matched, i)->codec;

    return codec->is_large_object && matched[i].kind != SQL_VALUE_NULL ? codec : NULL;
}

static bool compare_candidate(void *context, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    RowSearch *search = context;
    g_autoptr(GStringChunk) scratch = g_string_chunk_new(0);
    bool is_wanted = search->row_id == NULL;

    for (guint i = 0, column = 1; is_wanted && i < search->shape->matched->len; i++) {
        SqlCodec *codec = compared_object(search->shape, search->matched, i);
        if (codec != NULL) {
            const SqlValue *wanted = &search->matched[i];
            SqlValue value = row[column++];

            sql_codec_normalize(codec, &value, scratch);
            is_wanted = value.kind == wanted->kind && value.length == wanted->length &&
                        memcmp(value.bytes, wanted->bytes, value.length) == 0;
        }
    }
    if (is_wanted) {
        search->row_id = sql_value_copy_text(&row[0]);
    }
    return true;
}

/* The database cannot compare a large object with a parameter, so the objects are read and compared here. */
static bool find_by_objects(SqlSingleRow *single, RowSearch *search, GError **error)
{
    const RowShape *shape = single->shape;
    g_autofree char *sql = sql_statement_candidates(shape, search->matched);
    g_autofree SqlBinding *columns = g_new(SqlBinding, shape->matched->len + 1);
    SqlReader reader = {columns, 1, compare_candidate, search};

    columns[0] = BIND_TEXT;
    for (guint i = 0; i < shape->matched->len; i++) {
        const SqlCodec *codec = compared_object(shape, search->matched, i);
        if (codec != NULL) {
            columns[reader.column_count++] = codec->binding;
        }
    }
    add_matched(single, search->matched);
    const SqlStatement query = take_parameters(single, sql);
    return sql_target_begin_writing(single->target, error) &&
           sql_query(single->target->connection, &query, &reader, error);
}

static bool write_by_objects(SqlSingleRow *single, const SqlValue *values, const SqlValue *matched, int64_t *found,
                             GError **error)
{
    RowSearch search = {single->shape, matched, NULL};
    const bool ok = find_by_objects(single, &search, error);
    g_autofree char *row_id = search.row_id;

    *found = 0;
    if (!ok || row_id == NULL) {
        return ok;
    }
    g_autofree char *sql = sql_statement_located(single->shape);
    add_assigned(single, values);
    add_parameter(single, sql_text(row_id), BIND_TEXT);
    const SqlStatement statement = take_parameters(single, sql);
    return sql_target_write(single->target, &statement, found, error);
}

bool sql_single_row_write(SqlSingleRow *single, const SqlValue *values, int64_t *found, GError **error)
{
    const RowShape *shape = single->shape;
    const SqlValue *matched = values + shape->assigned->len + shape->carried->len;
    g_autofree char *unusual_sql = NULL;
    char **sql = &single->usual_sql;

    for (guint i = 0; i < shape->matched->len; i++) {
        if (compared_object(shape, matched, i) != NULL) {
            return write_by_objects(single, values, matched, found, error);
        }
        if (row_shape_omits(shape, &matched[i]) || (shape->is_by_key && matched[i].kind == SQL_VALUE_NULL)) {
            sql = &unusual_sql;
        }
    }
    if (*sql == NULL) {
        *sql = sql_statement_single(shape, matched);
    }
    add_assigned(single, values);
    add_matched(single, matched);
    const SqlStatement statement = take_parameters(single, *sql);
    return sql_target_write(single->target, &statement, found, error);
}
