#include "target/sql/client/odbc_rows.h"

#include <sqlext.h>

enum {
    FIRST_PIECE_BYTES = 4096,
    LONGEST_CHARACTER_BYTES = 4,
    FETCH_BYTES = 1 << 20
};

OdbcRows *odbc_rows_new(const SqlBinding *bindings, size_t column_count)
{
    OdbcRows *rows = g_new(OdbcRows, 1);

    *rows = (OdbcRows){.bindings = g_memdup2(bindings, column_count * sizeof *bindings),
                       .column_count = column_count,
                       .values = g_array_new(FALSE, FALSE, sizeof(SqlValue)),
                       .texts = g_string_chunk_new(FIRST_PIECE_BYTES),
                       .buffer = g_string_new(NULL)};
    return rows;
}

void odbc_rows_free(OdbcRows *rows)
{
    g_string_free(rows->buffer, TRUE);
    g_string_chunk_free(rows->texts);
    g_array_unref(rows->values);
    g_free(rows->bindings);
    g_free(rows);
}

/* A driver may end a piece of text early, so that it does not split a character. The text itself may have zero bytes,
 * so the terminator is the last one among the bytes that the caller has filled with others. */
static size_t text_piece_length(const char *piece, size_t room)
{
    for (size_t length = room; length + LONGEST_CHARACTER_BYTES > room; length--) {
        if (piece[length] == '\0') {
            return length;
        }
    }
    return room;
}

/* Each call gives the next piece, and tells how much was left before it, if the driver knows. */
static SQLRETURN get_pieces(SQLHSTMT handle, SQLUSMALLINT column, SQLSMALLINT type, GString *buffer, bool *is_null)
{
    const size_t terminator = type == SQL_C_CHAR;
    size_t length = 0;

    for (size_t room = FIRST_PIECE_BYTES;;) {
        SQLLEN left = 0;
        g_string_set_size(buffer, length + room);
        memset(buffer->str + length + room + 1 - LONGEST_CHARACTER_BYTES, ' ', LONGEST_CHARACTER_BYTES);
        const SQLRETURN status =
            SQLGetData(handle, column, type, buffer->str + length, (SQLLEN)(room + terminator), &left);
        if (!SQL_SUCCEEDED(status) && status != SQL_NO_DATA) {
            return status;
        }
        *is_null = left == SQL_NULL_DATA;
        if (*is_null || (left != SQL_NO_TOTAL && (size_t)left <= room)) {
            g_string_truncate(buffer, length + (size_t)MAX(left, 0));
            return SQL_SUCCESS;
        }
        length += terminator > 0 ? text_piece_length(buffer->str + length, room) : room;
        room = left != SQL_NO_TOTAL ? (size_t)left - room + FIRST_PIECE_BYTES : length;
    }
}

static SQLRETURN get_value(OdbcRows *rows, SQLHSTMT handle, size_t index, SqlValue *value)
{
    const SqlBinding binding = rows->bindings[index];
    const SQLUSMALLINT column = (SQLUSMALLINT)(index + 1);
    const bool is_binary = binding == BIND_BYTES || binding == BIND_LONG_BYTES;
    GString *buffer = rows->buffer;
    bool is_null = false;

    if (binding == BIND_REAL) {
        SQLLEN length = 0;
        const SQLRETURN status = SQLGetData(handle, column, SQL_C_DOUBLE, &value->real, sizeof value->real, &length);
        value->kind = length == SQL_NULL_DATA ? SQL_VALUE_NULL : SQL_VALUE_REAL;
        return status;
    }
    /* An integer is fetched as text too. A driver would cut off a fraction or wrap a large value. */
    const SQLRETURN status = get_pieces(handle, column, is_binary ? SQL_C_BINARY : SQL_C_CHAR, buffer, &is_null);
    if (!SQL_SUCCEEDED(status) || is_null) {
        return status;
    }
    if (binding == BIND_INTEGER &&
        g_ascii_string_to_signed(buffer->str, 10, INT64_MIN, INT64_MAX, &value->integer, NULL)) {
        value->kind = SQL_VALUE_INTEGER;
    } else {
        *value = (SqlValue){is_binary ? SQL_VALUE_BYTES : SQL_VALUE_TEXT, (uint32_t)buffer->len,
                            .bytes = g_string_chunk_insert_len(rows->texts, buffer->str, (gssize)buffer->len)};
    }
    return status;
}

SQLRETURN odbc_rows_fetch(OdbcRows *rows, SQLHSTMT handle)
{
    SQLRETURN status = SQL_SUCCESS;

    g_array_set_size(rows->values, 0);
    g_string_chunk_clear(rows->texts);
    for (size_t bytes = 0; SQL_SUCCEEDED(status) && bytes < FETCH_BYTES;) {
        status = SQLFetch(handle);
        for (size_t i = 0; SQL_SUCCEEDED(status) && i < rows->column_count; i++) {
            SqlValue value = {0};
            status = get_value(rows, handle, i, &value);
            g_array_append_val(rows->values, value);
            bytes += sizeof value + value.length;
        }
    }
    return status;
}
