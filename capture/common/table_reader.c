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

bool table_read(Database *database, const TableRead *read, RowVisitor visit, void *context, GError **error)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) sql = g_string_new("COPY ");
    /* COPY of a query is slower, and also locks the indexes. But a column list cannot be empty or have generated
     * columns. */
    bool needs_query = read->column_count == 0 || read->fraction < 1;

    for (size_t i = 0; i < read->column_count; i++) {
        const Pb__Column *column = read->table->columns[read->columns != NULL ? read->columns[i] : i];
        g_string_append(columns, i > 0 ? ", " : "");
        quote_identifier(columns, column->name);
        needs_query = needs_query || column->is_generated;
    }
    if (read->from != NULL) {
        g_string_append_printf(sql, "(SELECT %s FROM %s", columns->str, read->from);
    } else if (needs_query) {
        g_string_append_printf(sql, "(SELECT %s FROM ", columns->str);
        table_append_from(sql, read->leaf, read->fraction);
    } else {
        quote_table(sql, read->leaf->schema, read->leaf->name);
        g_string_append_printf(sql, " (%s", columns->str);
    }
    g_string_append_printf(sql, ") TO STDOUT (ENCODING '%s')", read->table->encoding);
    return copy_read(database, sql->str, read->column_count, visit, context, error);
}
