#include "capture/ddl/leaf_layout.h"

#include "capture/ddl/leaf_columns.sql.h"
#include "plan/table.h"
#include "postgres/client/quote.h"
#include "postgres/client/rows.h"

/* Of leaf_columns.sql. */
enum {
    ATTNUM,
    VERSION,
    IS_DROPPED,
    TYPE_LENGTH,
    LOGGED_NAME,
    MISSING_VALUE,
    FILE_NUMBER
};

static Rows *read_leaf_columns(Database *database, const Pb__Table *table, const Pb__Leaf *leaf, GError **error)
{
    g_autoptr(GString) dropped = array_new();
    const bool has_generated = database_sends_generated(database) && table->on_source->n_unsent_logged_names == 0;

    for (size_t i = 0; i < table->on_source->n_column_versions; i++) {
        if (table->on_source->column_versions[i] == 0) {
            array_add_number(dropped, i + 1);
        }
    }
    return rows_from_result(database_query_prepared(
        database, LEAF_COLUMNS_SQL,
        PARAMETERS(bigint(table->oid).text, bigint(leaf->oid).text, dropped->str, has_generated ? "true" : "false"),
        error));
}

static int *read_type_lengths(Database *database, const GArray *logged, GError **error)
{
    g_autoptr(GString) types = array_new();

    for (guint i = 0; i < logged->len; i++) {
        array_add_number(types, g_array_index(logged, LoggedColumn, i).type_oid);
    }
    g_autoptr(PGresult) result =
        database_query_prepared(database,
                                "SELECT (SELECT typlen FROM pg_type WHERE oid = type) "
                                "FROM unnest($1::oid[]) WITH ORDINALITY AS t(type, place) ORDER BY place",
                                PARAMETERS(types->str), error);
    int *lengths = result != NULL ? g_new0(int, logged->len + 1) : NULL;

    for (int row = 0; lengths != NULL && row < PQntuples(result); row++) {
        lengths[row] = (int)result_integer(result, row, 0);
    }
    return lengths;
}

/* Borrows from the table. */
static LeafColumn leaf_column_from(const Pb__Table *table, uint32_t last_seen, const Rows *rows, int row)
{
    const Pb__SourceState *state = table->on_source;
    LeafColumn column = {(uint32_t)rows_integer(rows, row, ATTNUM), COLUMN_NEW, NULL,
                         (int)rows_integer(rows, row, TYPE_LENGTH)};
    const Pb__Column *planned = table_column(table, column.attnum);

    if (rows_bool(rows, row, IS_DROPPED) || column.attnum == 0) {
        column.age = COLUMN_UNUSED;
    } else if (planned != NULL && column.attnum <= state->n_column_versions) {
        g_autofree char *name = bytea_to_string(rows_text(rows, row, LOGGED_NAME));
        /* An event's version does not show what the rest of its transaction did. */
        const bool is_unchanged = state->column_versions[column.attnum - 1] == rows_integer(rows, row, VERSION) &&
                                  strcmp(name, planned->logged_name) == 0;

        column.age = COLUMN_OLD;
        column.name = is_unchanged ? planned->logged_name : NULL;
    } else if (column.attnum <= last_seen) {
        column.age = COLUMN_OLD;
    }
    return column;
}

/* The row of the table's column that has that number. Negative if the catalog has no such column now. */
static int find_existing(const GArray *columns, uint32_t attnum)
{
    for (guint row = 0; row < columns->len; row++) {
        const LeafColumn *column = &g_array_index(columns, LeafColumn, row);

        if (column->attnum == attnum && column->age != COLUMN_UNUSED) {
            return (int)row;
        }
    }
    return -1;
}

/* Flags the table's columns that are logged. */
static void place_logged_columns(LeafLayout *layout, const Pb__Table *table, const GArray *columns,
                                 const GArray *logged, const uint32_t *attnums, bool *is_logged)
{
    for (guint i = 0; i < logged->len; i++) {
        const LoggedColumn *column = &g_array_index(logged, LoggedColumn, i);
        const int64_t index = table_find_column(table, attnums[i]);

        if (index < 0) {
            layout->order[i] = (uint32_t)table->n_columns;
            layout->can_convert = layout->can_convert && find_existing(columns, attnums[i]) < 0;
            continue;
        }
        const Pb__Column *planned = table->columns[index];
        layout->order[i] = (uint32_t)index;
        layout->is_as_planned = layout->is_as_planned && strcmp(planned->logged_name, column->name) == 0;
        layout->can_convert = layout->can_convert && !is_logged[index] && planned->type_oid == column->type_oid &&
                              planned->typmod == column->typmod;
        is_logged[index] = true;
    }
}

static LeafLayout *lay_out(const Pb__Table *table, const Pb__Leaf *leaf, const Rows *rows, const GArray *columns,
                           const GArray *logged, const uint32_t *attnums)
{
    LeafLayout *layout = g_new(LeafLayout, 1);
    g_autofree bool *is_logged = g_new0(bool, table->n_columns + 1);

    *layout = (LeafLayout){g_new(uint32_t, logged->len), g_ptr_array_new_with_free_func(g_free), true, true};
    place_logged_columns(layout, table, columns, logged, attnums, is_logged);
    for (size_t i = 0; layout->can_convert && i < table->n_columns; i++) {
        if (is_logged[i]) {
            layout->can_convert = layout->fills->len == 0;
            continue;
        }
        const int row = find_existing(columns, table->columns[i]->attnum);
        /* A rewrite stores a new column's value in the rows, and takes it out of the catalog. */
        layout->can_convert = row >= 0 && rows_integer(rows, row, FILE_NUMBER) == leaf->file;
        g_ptr_array_add(layout->fills, row >= 0 && !rows_is_null(rows, row, MISSING_VALUE)
                                           ? bytea_to_string(rows_text(rows, row, MISSING_VALUE))
                                           : NULL);
    }
    layout->is_as_planned = layout->is_as_planned && layout->can_convert && layout->fills->len == 0;
    return layout;
}

bool leaf_layout_read(Database *database, const Pb__Table *table, const Pb__Leaf *leaf, const GArray *logged,
                      uint32_t *last_seen, LeafLayout **layout, GError **error)
{
    g_autoptr(Rows) rows = read_leaf_columns(database, table, leaf, error);
    g_autofree int *type_lengths = rows != NULL ? read_type_lengths(database, logged, error) : NULL;
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(LeafColumn));
    g_autofree uint32_t *attnums = g_new0(uint32_t, logged->len + 1);

    if (type_lengths == NULL) {
        return false;
    }
    for (int row = 0; row < rows_count(rows); row++) {
        const LeafColumn column = leaf_column_from(table, *last_seen, rows, row);

        g_array_append_val(columns, column);
    }
    if (!column_match(columns, logged, type_lengths, attnums)) {
        return true;
    }
    for (guint i = 0; i < logged->len; i++) {
        *last_seen = MAX(*last_seen, attnums[i]);
    }
    *layout = lay_out(table, leaf, rows, columns, logged, attnums);
    return true;
}

void leaf_layout_free(LeafLayout *layout)
{
    g_free(layout->order);
    g_ptr_array_unref(layout->fills);
    g_free(layout);
}

void leaf_layout_fill(const LeafLayout *layout, const Pb__Table *table, Change *change)
{
    for (size_t i = 0, index = table->n_columns - layout->fills->len; i < layout->fills->len; i++, index++) {
        const char *text = layout->fills->pdata[i];

        change->old_row[index] = change->new_row[index] =
            text != NULL ? (Value){text, (uint32_t)strlen(text), VALUE_TEXT} : (Value){.kind = VALUE_NULL};
    }
}
