#include "target/sql/write/sql_statements.h"

/* Conditions are put into parentheses in sets of this size. SQLite refuses a chain of 1,000, which is too deep a tree.
 */
enum {
    CHAINED_CONDITIONS = 100
};

static GArray *new_indexes(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static void add_assigned(RowShape *shape, const bool *is_assigned, bool is_large_object)
{
    const GArray *written = shape->table->written;

    for (guint i = 0; i < written->len; i++) {
        const uint32_t index = index_at(written, i);
        if ((is_assigned == NULL || is_assigned[index]) &&
            shape->table->columns[index].codec->is_large_object == is_large_object) {
            g_array_append_val(shape->assigned, index);
        }
    }
}

RowShape row_shape_make(const Dialect *dialect, const SqlTable *table, RecordKind kind, const bool *is_assigned,
                        bool is_by_key)
{
    const GArray *identity = table->base.identity;
    const guint matched_count = kind == RECORD_INSERT ? 0 : is_by_key ? table->base.key_count : identity->len;
    RowShape shape = {dialect, table, kind, new_indexes(), new_indexes(), new_indexes(), new_indexes(), is_by_key};

    if (kind != RECORD_DELETE) {
        /* Oracle refuses some parameters that come after a large object. */
        add_assigned(&shape, is_assigned, false);
        add_assigned(&shape, is_assigned, true);
    }
    for (uint32_t place = 0; place < matched_count; place++) {
        const uint32_t index = index_at(identity, place);
        if (table->columns[index].name != NULL) {
            g_array_append_val(shape.matched, index);
            g_array_append_val(shape.places, place);
        }
    }
    return shape;
}

void row_shape_clear(RowShape *shape)
{
    g_array_unref(shape->assigned);
    g_array_unref(shape->carried);
    g_array_unref(shape->matched);
    g_array_unref(shape->places);
}

bool row_shape_omits(const RowShape *shape, const SqlValue *value)
{
    return value->kind == SQL_VALUE_NULL && shape->dialect->writes->null_safe_equals == NULL;
}

static void append_names(GString *sql, const RowShape *shape, const GArray *indexes)
{
    for (guint i = 0; i < indexes->len; i++) {
        g_string_append(g_string_append(sql, i > 0 ? ", " : ""), row_shape_column(shape, indexes, i)->name);
    }
}

/* Appends "(?, ?), (?, ?)", or "?, ?" without parentheses. */
static void append_parameters(GString *sql, const RowShape *shape, const GArray *indexes, size_t count,
                              bool has_parentheses)
{
    g_autoptr(GString) row = g_string_new(has_parentheses ? "(" : "");

    for (guint i = 0; i < indexes->len; i++) {
        g_string_append(g_string_append(row, i > 0 ? ", " : ""), row_shape_column(shape, indexes, i)->codec->parameter);
    }
    g_string_append(row, has_parentheses ? ")" : "");
    for (size_t i = 0; i < count; i++) {
        g_string_append_len(g_string_append(sql, i > 0 ? ", " : ""), row->str, (gssize)row->len);
    }
}

static GString *start_insert(const RowShape *shape, const GArray *indexes, size_t count)
{
    GString *sql = g_string_new(shape->dialect->writes->insert);

    g_string_append_printf(sql, " %s (", shape->table->name);
    append_names(sql, shape, indexes);
    g_string_append(sql, ") VALUES ");
    append_parameters(sql, shape, indexes, count, true);
    return sql;
}

/* An UPDATE or DELETE up to its conditions. */
static GString *start_change(const RowShape *shape)
{
    GString *sql = g_string_new(NULL);

    if (shape->kind == RECORD_DELETE) {
        g_string_printf(sql, "DELETE FROM %s WHERE ", shape->table->name);
        return sql;
    }
    g_string_printf(sql, "%s %s SET ", shape->dialect->writes->update, shape->table->name);
    for (guint i = 0; i < shape->assigned->len; i++) {
        const SqlColumn *column = row_shape_column(shape, shape->assigned, i);
        g_string_append_printf(sql, "%s%s = %s", i > 0 ? ", " : "", column->name, column->codec->parameter);
    }
    /* An update that has changed nothing must still find its row. */
    if (shape->assigned->len == 0) {
        const char *name = row_shape_column(shape, shape->table->written, shape->table->written->len - 1)->name;
        g_string_append_printf(sql, "%s = %s", name, name);
    }
    return g_string_append(sql, " WHERE ");
}

static void append_conditions(GString *sql, const RowShape *shape, const SqlValue *matched, const char *equals)
{
    const bool has_sets = shape->matched->len > CHAINED_CONDITIONS;

    g_string_append(sql, has_sets ? "(" : "");
    for (guint i = 0; i < shape->matched->len; i++) {
        const SqlColumn *column = row_shape_column(shape, shape->matched, i);

        g_string_append(sql, i == 0 ? "" : i % CHAINED_CONDITIONS == 0 ? ") AND (" : " AND ");
        g_string_append(sql, column->name);
        if (matched != NULL && row_shape_omits(shape, &matched[i])) {
            g_string_append(sql, " IS NULL");
        } else if (column->codec->is_large_object) {
            g_string_append(sql, " IS NOT NULL");
        } else {
            g_string_append_printf(sql, " %s %s", equals, column->codec->parameter);
        }
    }
    g_string_append(sql, has_sets ? ")" : "");
}

static const char *equals_operator(const RowShape *shape)
{
    const char *null_safe = shape->dialect->writes->null_safe_equals;

    return null_safe != NULL ? null_safe : "=";
}

static bool has_null(const RowShape *shape, const SqlValue *matched)
{
    for (guint i = 0; matched != NULL && i < shape->matched->len; i++) {
        if (matched[i].kind == SQL_VALUE_NULL) {
            return true;
        }
    }
    return false;
}

char *sql_statement_single(const RowShape *shape, const SqlValue *matched)
{
    const WriteDialect *writes = shape->dialect->writes;
    const char *row_id = shape->table->row_id;

    if (shape->kind == RECORD_INSERT) {
        return sql_statement_list(shape, 1);
    }
    GString *sql = start_change(shape);
    if (shape->is_by_key && !has_null(shape, matched)) {
        append_conditions(sql, shape, NULL, "=");
    } else if (writes->limits_only_queries && row_id != NULL) {
        g_string_append_printf(sql, "%s = (SELECT %s FROM %s WHERE ", row_id, row_id, shape->table->name);
        append_conditions(sql, shape, matched, equals_operator(shape));
        g_string_append_printf(sql, "%s)", writes->only_one_row);
    } else {
        append_conditions(sql, shape, matched, equals_operator(shape));
        g_string_append(sql, writes->limits_only_queries ? "" : writes->only_one_row);
    }
    return g_string_free(sql, FALSE);
}

static bool matches_recoded_column(const RowShape *shape)
{
    for (guint i = 0; i < shape->matched->len; i++) {
        if (row_shape_column(shape, shape->matched, i)->codec->is_recoded) {
            return true;
        }
    }
    return false;
}

static void append_key_list(GString *sql, const RowShape *shape, size_t count)
{
    const bool is_composite = shape->matched->len > 1;

    /* In `(a, b) IN (...)`, MariaDB does not convert a text to its column's character set, and so finds other rows. */
    if (is_composite && matches_recoded_column(shape)) {
        for (size_t i = 0; i < count; i++) {
            append_conditions(g_string_append(sql, i > 0 ? " OR " : ""), shape, NULL, "=");
        }
        return;
    }
    g_string_append(sql, is_composite ? "(" : "");
    append_names(sql, shape, shape->matched);
    g_string_append(sql, is_composite ? ") IN (" : " IN (");
    append_parameters(sql, shape, shape->matched, count, is_composite);
    g_string_append_c(sql, ')');
}

char *sql_statement_list(const RowShape *shape, size_t count)
{
    if (shape->kind == RECORD_INSERT) {
        return g_string_free(start_insert(shape, shape->assigned, count), FALSE);
    }
    GString *sql = start_change(shape);
    append_key_list(sql, shape, count);
    return g_string_free(sql, FALSE);
}

char *sql_statement_upsert(const RowShape *shape, size_t count)
{
    const WriteDialect *writes = shape->dialect->writes;
    g_autoptr(GArray) all = g_array_copy(shape->assigned);

    g_array_append_vals(all, shape->carried->data, shape->carried->len);
    g_array_append_vals(all, shape->matched->data, shape->matched->len);
    GString *sql = start_insert(shape, all, count);
    g_string_append_printf(sql, " %s ", writes->on_duplicate_key);
    for (guint i = 0; i < shape->assigned->len; i++) {
        const char *name = row_shape_column(shape, shape->assigned, i)->name;
        g_string_append_printf(sql, "%s%s = %s(%s)", i > 0 ? ", " : "", name, writes->inserted_value, name);
    }
    return g_string_free(sql, FALSE);
}

char *sql_statement_lock(const RowShape *shape, size_t count)
{
    GString *sql = g_string_new(NULL);

    g_string_printf(sql, "SELECT %s FROM %s WHERE ", shape->dialect->writes->locked_count, shape->table->name);
    append_key_list(sql, shape, count);
    return g_string_free(g_string_append(sql, " FOR UPDATE"), FALSE);
}

char *sql_statement_candidates(const RowShape *shape, const SqlValue *matched)
{
    GString *sql = g_string_new("SELECT ");

    g_string_append(sql, shape->table->row_id);
    for (guint i = 0; i < shape->matched->len; i++) {
        const SqlCodec *codec = row_shape_column(shape, shape->matched, i)->codec;
        if (codec->is_large_object && matched[i].kind != SQL_VALUE_NULL) {
            g_string_append_printf(sql, ", %s", codec->selected);
        }
    }
    g_string_append_printf(sql, " FROM %s WHERE ", shape->table->name);
    append_conditions(sql, shape, matched, equals_operator(shape));
    return g_string_free(g_string_append(sql, " FOR UPDATE"), FALSE);
}

char *sql_statement_located(const RowShape *shape)
{
    GString *sql = start_change(shape);

    g_string_append_printf(sql, "%s = ?", shape->table->row_id);
    return g_string_free(sql, FALSE);
}
