#include "postgres/client/rows.h"

struct Rows {
    GPtrArray *rows; /* for each, a GPtrArray of its values */
    GStringChunk *texts;
};

Rows *rows_new(void)
{
    const Rows rows = {g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref), g_string_chunk_new(1024)};

    return g_memdup2(&rows, sizeof rows);
}

Rows *rows_from_result(PGresult *result)
{
    Rows *rows = result != NULL ? rows_new() : NULL;

    for (int row = 0; rows != NULL && row < PQntuples(result); row++) {
        rows_begin_row(rows);
        for (int column = 0; column < PQnfields(result); column++) {
            rows_add_value(rows, PQgetisnull(result, row, column) ? NULL : PQgetvalue(result, row, column));
        }
    }
    PQclear(result);
    return rows;
}

void rows_free(Rows *rows)
{
    if (rows != NULL) {
        g_ptr_array_unref(rows->rows);
        g_string_chunk_free(rows->texts);
        g_free(rows);
    }
}

void rows_begin_row(Rows *rows)
{
    g_ptr_array_add(rows->rows, g_ptr_array_new());
}

void rows_add_value(Rows *rows, const char *text)
{
    g_ptr_array_add(rows->rows->pdata[rows->rows->len - 1],
                    text != NULL ? g_string_chunk_insert(rows->texts, text) : NULL);
}

/* In that text a NULL is empty. Within quotes, each quote and backslash is doubled. */
void rows_add_record(Rows *rows, const char *record)
{
    g_autoptr(GString) value = g_string_new(NULL);

    for (const char *at = record; *at == '(' || *at == ',';) {
        const bool is_quoted = *++at == '"';

        g_string_truncate(value, 0);
        for (at += is_quoted; *at != '\0' && (is_quoted || (*at != ',' && *at != ')')); at++) {
            const bool is_special = is_quoted && (*at == '"' || *at == '\\');
            at += is_special;
            if (is_special && *at != at[-1]) {
                break;
            }
            g_string_append_c(value, *at);
        }
        rows_add_value(rows, is_quoted || value->len > 0 ? value->str : NULL);
    }
}

int rows_count(const Rows *rows)
{
    return rows != NULL ? (int)rows->rows->len : 0;
}

static char *value_at(const Rows *rows, int row, int column)
{
    const GPtrArray *values = row < rows_count(rows) ? rows->rows->pdata[row] : NULL;

    return values != NULL && (guint)column < values->len ? values->pdata[column] : NULL;
}

bool rows_is_null(const Rows *rows, int row, int column)
{
    return value_at(rows, row, column) == NULL;
}

char *rows_text(const Rows *rows, int row, int column)
{
    char *text = value_at(rows, row, column);

    return text != NULL ? text : "";
}
