#include "capture/common/table_reader.h"

#include "postgres/client/quote.h"

void table_append_from(GString *sql, const Pb__Leaf *leaf, double fraction)
{
    char percent[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append(sql, "ONLY ");
    quote_table(sql, leaf->schema, leaf->name);
    if (fraction < 1) {
        g_string_append_printf(sql, " TABLESAMPLE SYSTEM (%s) REPEATABLE (0)",
                               g_ascii_dtostr(percent, sizeof percent, 100 * fraction));
    }
}

static char *copy_sql(const TableRead *read, const char *from)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    GString *sql = g_string_new("COPY ");
    /* A query is slower, and locks the indexes too, but a column list can be neither empty nor of generated columns. */
    bool needs_query = read->column_count == 0 || read->fraction < 1;

    for (size_t i = 0; i < read->column_count; i++) {
        const Pb__Column *column = read->table->columns[read->columns != NULL ? read->columns[i] : i];
        g_string_append(columns, i > 0 ? ", " : "");
        quote_identifier(columns, column->name);
        needs_query = needs_query || column->is_generated;
    }
    if (from != NULL) {
        g_string_append_printf(sql, "(SELECT %s FROM %s", columns->str, from);
    } else if (needs_query) {
        g_string_append_printf(sql, "(SELECT %s FROM ", columns->str);
        table_append_from(sql, read->leaf, read->fraction);
    } else {
        quote_table(sql, read->leaf->schema, read->leaf->name);
        g_string_append_printf(sql, " (%s", columns->str);
    }
    g_string_append_printf(sql, ") TO STDOUT (ENCODING '%s')", read->table->encoding);
    return g_string_free(sql, FALSE);
}

bool table_read_from(Database *database, const TableRead *read, const char *from, RowVisitor visit, void *context,
                     GError **error)
{
    g_autofree char *sql = copy_sql(read, from);
    return copy_read(database, sql, read->column_count, visit, context, error);
}

bool table_read(Database *database, const TableRead *read, RowVisitor visit, void *context, GError **error)
{
    return table_read_from(database, read, NULL, visit, context, error);
}
