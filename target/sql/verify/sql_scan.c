#include "target/sql/verify/sql_scan.h"

#include "base/sqlstate.h"

enum {
    FIRST_PAGE_ROWS = 16,
    MAX_PAGE_ROWS = 4096,
    PAGE_BYTES = 4 << 20,
    VALUE_BYTES = 32, /* a number or a time, or the length of a text */
    SCRATCH_BYTES = 4096,
};

/* A column by which pages are ordered. */
typedef struct {
    const char *name;
    const char *parameter;
    SqlBinding binding;
    size_t place; /* in `row` */
} PageKey;

typedef struct {
    SqlConnection *connection;
    const SqlTable *table;
    SqlRowVisitor visit;
    void *context;
    GArray *bindings; /* of the selected columns: the written ones, and then the number of a copy's row */
    SqlValue *row;    /* also ends with that number */
    GStringChunk *scratch;
    int64_t rows;
    GArray *keys; /* of PageKey */
    SqlValue *last_key;
    GStringChunk *last_key_bytes;
} Scan;

static SqlValue copy_value(SqlValue value, GStringChunk *bytes)
{
    if (value.kind >= SQL_VALUE_TEXT) {
        value.bytes = g_string_chunk_insert_len(bytes, value.bytes, value.length);
    }
    return value;
}

static void remember_key(Scan *scan)
{
    g_string_chunk_clear(scan->last_key_bytes);
    for (guint i = 0; i < scan->keys->len; i++) {
        scan->last_key[i] = copy_value(scan->row[g_array_index(scan->keys, PageKey, i).place], scan->last_key_bytes);
    }
}

static bool take_row(void *context, const SqlValue *selected, GError **error)
{
    Scan *scan = context;
    const GArray *written = scan->table->written;

    g_string_chunk_clear(scan->scratch);
    for (guint i = 0; i < written->len; i++) {
        const uint32_t index = index_at(written, i);
        scan->row[index] = selected[i];
        sql_codec_normalize(scan->table->columns[index].codec, &scan->row[index], scan->scratch);
    }
    if (scan->bindings->len > written->len) {
        scan->row[scan->table->base.table->n_columns] = selected[written->len];
    }
    scan->rows++;
    remember_key(scan);
    return scan->visit(scan->context, scan->row, error);
}

static SqlReader row_reader(Scan *scan)
{
    return (SqlReader){(const SqlBinding *)scan->bindings->data, scan->bindings->len, take_row, scan};
}

/* "SELECT ... FROM ...", with one more column unless `extra` is NULL. */
static char *select_sql(const SqlTable *table, const char *from, const char *extra)
{
    GString *sql = g_string_new("SELECT ");

    for (guint i = 0; i < table->written->len; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "",
                               table->columns[index_at(table->written, i)].codec->selected);
    }
    if (extra != NULL) {
        g_string_append_printf(sql, ", %s", extra);
    }
    g_string_append_printf(sql, " FROM %s", from);
    return g_string_free(sql, FALSE);
}

static void add_parameter(GArray *values, GArray *bindings, SqlValue value, SqlBinding binding)
{
    g_array_append_val(values, value);
    g_array_append_val(bindings, binding);
}

/* `(a, b) > (?, ?)` would not use the index, so the condition is spelt out. */
static bool read_page(Scan *scan, const char *select, const char *from, int64_t page_rows, SqlReader reader,
                      GError **error)
{
    const PageKey *keys = (const PageKey *)scan->keys->data;
    g_autoptr(GString) sql = g_string_new(select);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(SqlValue));
    g_autoptr(GArray) bindings = g_array_new(FALSE, FALSE, sizeof(SqlBinding));
    /* The reader replaces the last key while the statement still refers to it. */
    g_autoptr(GStringChunk) sent_bytes = g_string_chunk_new(SCRATCH_BYTES);

    for (guint last = 0; scan->rows > 0 && last < scan->keys->len; last++) {
        g_string_append(sql, last == 0 ? " WHERE " : " OR ");
        for (guint i = 0; i <= last; i++) {
            g_string_append_printf(sql, i < last ? "%s = %s AND " : "%s > %s", keys[i].name, keys[i].parameter);
            add_parameter(values, bindings, copy_value(scan->last_key[i], sent_bytes), keys[i].binding);
        }
    }
    for (guint i = 0; i < scan->keys->len; i++) {
        g_string_append_printf(sql, "%s%s.%s", i == 0 ? " ORDER BY " : ", ", from, keys[i].name);
    }
    g_string_append_printf(sql, " %s", scan->connection->dialect->paging->limit);
    add_parameter(values, bindings, sql_integer(page_rows), BIND_INTEGER);
    return sql_query(scan->connection,
                     &(SqlStatement){.sql = sql->str,
                                     .values = (const SqlValue *)values->data,
                                     .parameter_count = values->len,
                                     .bindings = (const SqlBinding *)bindings->data},
                     &reader, error);
}

static bool is_long(const SqlColumn *column)
{
    return column->codec->binding == BIND_LONG_TEXT || column->codec->binding == BIND_LONG_BYTES;
}

/* The most that a row takes, without its long values. */
static int64_t short_row_bytes(const SqlTable *table)
{
    int64_t bytes = VALUE_BYTES; /* for the number of a copy's row */

    for (guint i = 0; i < table->written->len; i++) {
        const SqlColumn *column = &table->columns[index_at(table->written, i)];
        bytes += VALUE_BYTES + (is_long(column) ? 0 : MAX(column->info->max_bytes, 0));
    }
    return bytes;
}

/* Counts the next rows for as long as their long values fit into a page. */
typedef struct {
    guint columns;
    int64_t bytes;
    int64_t rows;
} PageSize;

static bool add_lengths(void *context, const SqlValue *lengths, GError **error G_GNUC_UNUSED)
{
    PageSize *size = context;

    for (guint i = 0; i < size->columns; i++) {
        size->bytes += lengths[i].kind == SQL_VALUE_INTEGER ? lengths[i].integer : 0;
    }
    size->rows += size->bytes <= PAGE_BYTES;
    return true;
}

/* Lowers `*page_rows` if the next rows have large values. The earlier rows say nothing about that. */
static bool fit_page(Scan *scan, const char *from, int64_t *page_rows, GError **error)
{
    const SqlTable *table = scan->table;
    g_autoptr(GString) select = g_string_new("SELECT ");
    g_autofree SqlBinding *bindings = g_new(SqlBinding, table->written->len);
    PageSize size = {0};

    for (guint i = 0; i < table->written->len; i++) {
        const SqlColumn *column = &table->columns[index_at(table->written, i)];
        if (is_long(column)) {
            g_string_append_printf(select, "%s%s(%s)", size.columns > 0 ? ", " : "",
                                   scan->connection->dialect->paging->count_bytes, column->name);
            bindings[size.columns++] = BIND_INTEGER;
        }
    }
    g_string_append_printf(select, " FROM %s", from);
    if (size.columns > 0 && !read_page(scan, select->str, from, *page_rows,
                                       (SqlReader){bindings, size.columns, add_lengths, &size}, error)) {
        return false;
    }
    *page_rows = size.bytes > PAGE_BYTES ? MAX(size.rows, 1) : *page_rows;
    return true;
}

/* A row that the pages have skipped could be one that differs, so they are counted. */
static bool read_pages(Scan *scan, const char *select, const char *from, GError **error)
{
    g_autofree char *count_sql = g_strconcat("SELECT COUNT(*) FROM ", from, NULL);
    const int64_t max_rows = CLAMP(PAGE_BYTES / short_row_bytes(scan->table), 1, MAX_PAGE_ROWS);
    int64_t page_rows = FIRST_PAGE_ROWS;
    int64_t count = 0;

    for (bool is_full = true; is_full;) {
        const int64_t before = scan->rows;
        if (!fit_page(scan, from, &page_rows, error) ||
            !read_page(scan, select, from, page_rows, row_reader(scan), error)) {
            return false;
        }
        is_full = scan->rows - before == page_rows;
        page_rows = MIN(2 * page_rows, max_rows);
    }
    if (!sql_query_integer(scan->connection, SQL_PLAIN(count_sql), &count, error)) {
        return false;
    }
    if (count != scan->rows) {
        error_set(error, ERROR_PROBLEM, "the number of its rows changed while they were read");
        return error_hint(error, "check whether anything else writes to the table");
    }
    return true;
}

static bool read_copy(Scan *scan, GError **error)
{
    const PagingDialect *paging = scan->connection->dialect->paging;
    const SqlTable *table = scan->table;
    const PageKey key = {paging->copy_key, "?", BIND_INTEGER, table->base.table->n_columns};
    g_autoptr(GString) create = g_string_new(paging->create_copy);
    g_autofree char *select = select_sql(table, paging->copy_name, paging->copy_key);

    for (guint i = 0; i < table->written->len; i++) {
        g_string_append_printf(create, "%s%s", i == 0 ? " SELECT " : ", ",
                               table->columns[index_at(table->written, i)].name);
    }
    g_string_append_printf(create, " FROM %s", table->name);
    g_array_append_val(scan->keys, key);
    g_array_append_val(scan->bindings, key.binding);
    if (!sql_execute_once(scan->connection, paging->drop_copy, error) ||
        !sql_execute_once(scan->connection, create->str, error)) {
        return sql_failed_with(scan->connection, INSUFFICIENT_PRIVILEGE) && error_hint(error, "%s", paging->copy_hint);
    }
    return read_pages(scan, select, paging->copy_name, error) &&
           sql_execute_once(scan->connection, paging->drop_copy, error);
}

/* Returns false, and adds none, unless the table's own key orders all of its rows. A key that is too long for an index
 * does not, because the database then sorts by only the start of each value. */
static bool add_table_keys(Scan *scan)
{
    const Dialect *dialect = scan->connection->dialect;
    const SqlTable *table = scan->table;
    int64_t key_bytes = 0;

    for (guint i = 0; table->has_unique_key && table->base.has_key_index && i < table->base.key_count; i++) {
        const uint32_t index = index_at(table->base.identity, i);
        const SqlColumn *column = &table->columns[index];
        const PageKey key = {column->name, column->codec->parameter, column->codec->binding, index};
        key_bytes += column->codec->index_bytes;
        if (!column->info->not_null || is_long(column) || key_bytes > dialect->types->max_key_bytes ||
            g_strv_contains(dialect->paging->unordered_types, column->info->type)) {
            g_array_set_size(scan->keys, 0);
            break;
        }
        g_array_append_val(scan->keys, key);
    }
    return scan->keys->len > 0;
}

static bool read_all(Scan *scan, GError **error)
{
    g_autofree char *select = select_sql(scan->table, scan->table->name, NULL);

    if (scan->connection->dialect->paging == NULL) {
        const SqlReader reader = row_reader(scan);
        return sql_query(scan->connection, SQL_PLAIN(select), &reader, error);
    }
    return add_table_keys(scan) ? read_pages(scan, select, scan->table->name, error) : read_copy(scan, error);
}

bool sql_read_rows(SqlTarget *target, const SqlTable *table, SqlRowVisitor visit, void *context, GError **error)
{
    const size_t width = table->base.table->n_columns + 1;
    g_autoptr(GArray) bindings = g_array_new(FALSE, FALSE, sizeof(SqlBinding));
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(PageKey));
    g_autoptr(GStringChunk) scratch = g_string_chunk_new(SCRATCH_BYTES);
    g_autoptr(GStringChunk) last_key_bytes = g_string_chunk_new(SCRATCH_BYTES);
    g_autofree SqlValue *row = g_new0(SqlValue, width);
    g_autofree SqlValue *last_key = g_new0(SqlValue, width);
    Scan scan = {target->connection,
                 table,
                 visit,
                 context,
                 bindings,
                 row,
                 scratch,
                 .keys = keys,
                 .last_key = last_key,
                 .last_key_bytes = last_key_bytes};

    for (guint i = 0; i < table->written->len; i++) {
        g_array_append_val(bindings, table->columns[index_at(table->written, i)].codec->binding);
    }
    return read_all(&scan, error);
}

/* Either `visit` gets each row, or `visit_selected` gets some. */
typedef struct {
    const SqlTable *table;
    RowVisitor visit;
    RowSelection *selection;
    SqlRowVisitor visit_selected;
    void *context;
    Value *row;
    GStringChunk *scratch;
} DecodedScan;

static bool decode_row(void *context, const SqlValue *row, GError **error)
{
    DecodedScan *scan = context;
    const SqlTable *table = scan->table;

    g_string_chunk_clear(scan->scratch);
    for (guint i = 0; i < table->written->len; i++) {
        const uint32_t index = index_at(table->written, i);
        if (!sql_codec_decode(table->columns[index].codec, &row[index], &scan->row[index], scan->scratch)) {
            scan->row[index] = (Value){.kind = VALUE_ABSENT};
        }
    }
    if (scan->selection == NULL) {
        return scan->visit(scan->context, scan->row, error);
    }
    return !scan->selection->takes(scan->selection, scan->row) || scan->visit_selected(scan->context, row, error);
}

static bool read_decoded(SqlTarget *target, DecodedScan scan, GError **error)
{
    g_autofree Value *row = g_new0(Value, scan.table->base.table->n_columns + 1);
    g_autoptr(GStringChunk) scratch = g_string_chunk_new(SCRATCH_BYTES);

    scan.row = row;
    scan.scratch = scratch;
    return sql_read_rows(target, scan.table, decode_row, &scan, error);
}

bool sql_read_selected_rows(SqlTarget *target, const SqlTable *table, RowSelection *selection, SqlRowVisitor visit,
                            void *context, GError **error)
{
    selection->restart(selection);
    return read_decoded(
        target, (DecodedScan){table, .selection = selection, .visit_selected = visit, .context = context}, error);
}

bool sql_scan(Target *target, const TargetTable *table, RowVisitor visit, void *context, GError **error)
{
    return read_decoded(sql_target(target), (DecodedScan){sql_table(table), visit, .context = context}, error);
}

typedef struct {
    const GArray *columns;
    Value *values;
    RowVisitor visit;
    void *context;
} PickedScan;

static bool pick_columns(void *context, const Value *row, GError **error)
{
    const PickedScan *scan = context;

    for (guint i = 0; i < scan->columns->len; i++) {
        scan->values[i] = row[index_at(scan->columns, i)];
    }
    return scan->visit(scan->context, scan->values, error);
}

bool sql_scan_columns(Target *target, const TargetTable *table, const GArray *columns, RowVisitor visit, void *context,
                      GError **error)
{
    g_autofree Value *values = g_new(Value, columns->len);

    for (guint i = 0; i < columns->len; i++) {
        if (sql_table(table)->columns[index_at(columns, i)].name == NULL) {
            return target_refuse_unstored(table->table->columns[index_at(columns, i)], error);
        }
    }
    return sql_scan(target, table, pick_columns, &(PickedScan){columns, values, visit, context}, error);
}
