#include "target/sql/write/sql_row_group.h"

enum {
    MAX_ROWS = 1024,
    /* A list has a power of this as its length, or the greatest length, so that few statements are prepared. */
    LENGTH_FACTOR = 4,
    MAX_VALUES = 8192,
    /* Oracle refuses a longer IN list. MariaDB turns it into a subquery, for which a DELETE scans the table. */
    MAX_KEY_VALUES = 999,
    MAX_BYTES = 1024 * 1024,
    CHUNK_BYTES = 16 * 1024,
};

typedef char *(*ListBuilder)(const RowShape *shape, size_t count);

/* A statement in the length in which it was last used. */
typedef struct {
    ListBuilder build;
    size_t length;
    char *sql;
} ListStatement;

struct SqlRowGroup {
    SqlTarget *target;
    const RowShape *shape;
    SendMethod method;
    size_t width; /* the number of a row's values */
    size_t max_rows;
    size_t max_bytes;

    GArray *values;
    GStringChunk *copies;
    size_t count;
    size_t bytes;

    ListStatement list; /* an array has that for one row */
    ListStatement lock;
    GArray *keys;
    GArray *bindings;
};

/* The INSERT must be a valid row by itself, and must collide only with the row that has its key. */
static bool can_upsert(const RowShape *shape)
{
    const SqlTableInfo *info = shape->table->info;
    guint unique_indexes = 0;

    if (shape->kind != RECORD_UPDATE || shape->dialect->writes->on_duplicate_key == NULL || shape->assigned->len == 0 ||
        info->columns->len != shape->table->written->len) {
        return false;
    }
    for (guint i = 0; i < shape->matched->len; i++) {
        if (indexes_contain(shape->assigned, index_at(shape->matched, i))) {
            return false;
        }
    }
    for (guint i = 0; i < info->indexes->len; i++) {
        unique_indexes += ((const SqlIndexInfo *)info->indexes->pdata[i])->is_unique;
    }
    return unique_indexes == 1;
}

static bool prefers_upsert(const RowShape *shape, size_t unassigned_bytes)
{
    const bool assigns_all = shape->assigned->len + shape->matched->len == shape->table->written->len;

    return assigns_all || (unassigned_bytes > 0 && unassigned_bytes <= shape->dialect->writes->max_carried_bytes);
}

static void carry_other_columns(RowShape *shape)
{
    const GArray *written = shape->table->written;

    for (guint i = 0; i < written->len; i++) {
        const uint32_t index = index_at(written, i);
        if (!indexes_contain(shape->assigned, index) && !indexes_contain(shape->matched, index)) {
            g_array_append_val(shape->carried, index);
        }
    }
}

static char *build_update(const RowShape *shape, size_t count G_GNUC_UNUSED)
{
    return sql_statement_single(shape, NULL);
}

/* A trigger could change a row after it has been counted. */
static bool can_count_rows(const RowShape *shape)
{
    return shape->is_by_key && shape->table->has_unique_key && !shape->table->base.keeps_order;
}

SqlRowGroup *sql_row_group_new(SqlTarget *target, RowShape *shape, size_t unassigned_bytes)
{
    const SqlConnection *connection = target->connection;
    const WriteDialect *writes = shape->dialect->writes;

    if (shape->kind != RECORD_INSERT && !can_count_rows(shape)) {
        return NULL;
    }
    const bool upserts = can_upsert(shape) && prefers_upsert(shape, unassigned_bytes);
    const SendMethod method = shape->kind == RECORD_INSERT || upserts ? writes->inserts
                              : shape->kind == RECORD_UPDATE          ? writes->updates
                                                                      : writes->deletes;
    if (method == SEND_SINGLY) {
        return NULL;
    }
    if (upserts) {
        carry_other_columns(shape);
    }
    const size_t width = row_shape_width(shape);
    const size_t max_rows = MIN(MAX_VALUES, connection->max_parameters) / width;
    const size_t max_keys = MAX_KEY_VALUES / MAX(shape->matched->len, 1);
    SqlRowGroup *group = g_new(SqlRowGroup, 1);

    *group = (SqlRowGroup){.target = target,
                           .shape = shape,
                           .method = method,
                           .width = width,
                           .max_rows = CLAMP(MIN(max_rows, max_keys), 1, MAX_ROWS),
                           /* A driver that puts the values into the text may need several bytes for one. */
                           .max_bytes = MIN(MAX_BYTES, connection->max_statement_bytes / 4),
                           .values = g_array_new(FALSE, FALSE, sizeof(SqlValue)),
                           .copies = g_string_chunk_new(CHUNK_BYTES),
                           .list = {upserts                        ? sql_statement_upsert
                                    : shape->kind == RECORD_UPDATE ? build_update
                                                                   : sql_statement_list},
                           .lock = {sql_statement_lock},
                           .keys = g_array_new(FALSE, FALSE, sizeof(SqlValue)),
                           .bindings = g_array_new(FALSE, FALSE, sizeof(SqlBinding))};
    return group;
}

void sql_row_group_free(SqlRowGroup *group)
{
    if (group == NULL) {
        return;
    }
    g_array_unref(group->values);
    g_string_chunk_free(group->copies);
    g_free(group->list.sql);
    g_free(group->lock.sql);
    g_array_unref(group->keys);
    g_array_unref(group->bindings);
    g_free(group);
}

bool sql_row_group_accepts(const SqlRowGroup *group, const SqlValue *values)
{
    for (size_t i = group->width - group->shape->matched->len; i < group->width; i++) {
        if (values[i].kind == SQL_VALUE_NULL) {
            return false;
        }
    }
    return sql_values_bytes(values, group->width) <= group->max_bytes / LENGTH_FACTOR;
}

bool sql_row_group_add(SqlRowGroup *group, const SqlValue *values)
{
    const size_t bytes = group->bytes + sql_values_bytes(values, group->width);

    if (group->count == group->max_rows || bytes > group->max_bytes) {
        return false;
    }
    group->bytes = bytes;
    g_array_append_vals(group->values, values, (guint)group->width);
    SqlValue *copy = &g_array_index(group->values, SqlValue, group->count++ * group->width);
    for (size_t i = 0; i < group->width; i++) {
        if (copy[i].kind >= SQL_VALUE_TEXT) {
            copy[i].bytes = g_string_chunk_insert_len(group->copies, copy[i].bytes, copy[i].length);
        }
    }
    return true;
}

size_t sql_row_group_count(const SqlRowGroup *group)
{
    return group->count;
}

static const SqlValue *row_at(const SqlRowGroup *group, size_t row)
{
    return &g_array_index(group->values, SqlValue, row * group->width);
}

const SqlValue *sql_row_group_first(const SqlRowGroup *group)
{
    return row_at(group, 0);
}

void sql_row_group_clear(SqlRowGroup *group)
{
    g_array_set_size(group->values, 0);
    g_string_chunk_clear(group->copies);
    group->count = group->bytes = 0;
}

static const char *list_sql(const SqlRowGroup *group, ListStatement *list, size_t length)
{
    if (list->length != length) {
        g_free(list->sql);
        list->sql = list->build(group->shape, length);
        list->length = length;
    }
    return list->sql;
}

static void add_bindings(SqlRowGroup *group, const GArray *indexes)
{
    for (guint i = 0; i < indexes->len; i++) {
        g_array_append_val(group->bindings, row_shape_column(group->shape, indexes, i)->codec->binding);
    }
}

/* For the first `count` parameters of a list whose rows have all the shape's values, or only their keys. */
static const SqlBinding *list_bindings(SqlRowGroup *group, size_t count, bool has_only_keys)
{
    const RowShape *shape = group->shape;

    g_array_set_size(group->bindings, 0);
    if (!has_only_keys) {
        add_bindings(group, shape->assigned);
        add_bindings(group, shape->carried);
    }
    add_bindings(group, shape->matched);

    const size_t width = group->bindings->len;
    SqlBinding *bindings = &g_array_index(g_array_set_size(group->bindings, (guint)count), SqlBinding, 0);
    for (size_t i = width; i < count; i++) {
        bindings[i] = bindings[i - width];
    }
    return bindings;
}

/* The last key is repeated until the list has one of the usual lengths. */
static SqlStatement list_keys(SqlRowGroup *group, ListStatement *list)
{
    const guint key_count = group->shape->matched->len;
    size_t length = LENGTH_FACTOR;

    while (length < group->count) {
        length *= LENGTH_FACTOR;
    }
    length = MIN(length, group->max_rows);
    g_array_set_size(group->keys, 0);
    for (size_t row = 0; row < length; row++) {
        g_array_append_vals(group->keys, row_at(group, MIN(row, group->count - 1)) + group->width - key_count,
                            key_count);
    }
    return (SqlStatement){list_sql(group, list, length), &g_array_index(group->keys, SqlValue, 0), group->keys->len,
                          list_bindings(group, group->keys->len, true), 1};
}

static bool add_count(void *total, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    *(int64_t *)total += row[0].integer;
    return true;
}

static bool lock_rows(SqlRowGroup *group, int64_t *found, GError **error)
{
    const SqlStatement query = list_keys(group, &group->lock);

    *found = 0;
    return sql_target_begin_writing(group->target, error) &&
           sql_query(group->target->connection, &query, &(SqlReader){&(SqlBinding){BIND_INTEGER}, 1, add_count, found},
                     error);
}

static size_t length_within(const SqlRowGroup *group, size_t count)
{
    size_t length = 1;

    while (length * LENGTH_FACTOR <= count) {
        length *= LENGTH_FACTOR;
    }
    return count == group->max_rows ? count : length;
}

static bool send_lists(SqlRowGroup *group, int64_t *found, GError **error)
{
    const SqlBinding *bindings = list_bindings(group, group->values->len, false);

    *found = 0;
    for (size_t done = 0; done < group->count;) {
        const size_t length = length_within(group, group->count - done);
        const SqlStatement statement = {list_sql(group, &group->list, length), row_at(group, done),
                                        length * group->width, bindings, 1};
        int64_t written = 0;

        if (!sql_target_write(group->target, &statement, &written, error)) {
            return false;
        }
        *found += written;
        done += length;
    }
    return true;
}

static bool send_array(SqlRowGroup *group, GError **error)
{
    const SqlStatement statement = {list_sql(group, &group->list, 1), row_at(group, 0), group->width,
                                    list_bindings(group, group->width, false), group->count};
    return sql_target_write(group->target, &statement, NULL, error);
}

bool sql_row_group_write(SqlRowGroup *group, int64_t *found, GError **error)
{
    if (group->shape->kind == RECORD_DELETE) {
        const SqlStatement statement = list_keys(group, &group->list);
        return sql_target_write(group->target, &statement, found, error);
    }
    if (group->shape->kind == RECORD_INSERT) {
        /* The databases that take arrays cannot skip an insert without an error. */
        *found = (int64_t)group->count;
        return group->method == SEND_AS_ARRAY ? send_array(group, error) : send_lists(group, found, error);
    }
    if (!lock_rows(group, found, error)) {
        return false;
    }
    return *found != (int64_t)group->count ||
           (group->method == SEND_AS_ARRAY ? send_array(group, error) : send_lists(group, &(int64_t){0}, error));
}
