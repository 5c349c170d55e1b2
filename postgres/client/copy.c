#include "postgres/client/copy.h"

#include "base/bytes.h"

#include <inttypes.h>

enum {
    PIECE_BYTES = 64 << 10
};

/* For each byte, the letter that stands for it after a backslash. */
static const char ESCAPES[256] = {['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
/* The reverse, for all escapes that COPY TO writes. */
static const char UNESCAPES[256] = {
    ['\\'] = '\\', ['t'] = '\t', ['n'] = '\n', ['r'] = '\r', ['b'] = '\b', ['f'] = '\f', ['v'] = '\v'};

void copy_format_row(GString *out, const Value *row, const uint32_t *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Value value = row[columns[i]];
        uint8_t *at = bytes_reserve(out, 2 * (size_t)value.length + sizeof "\t\\N");
        if (i > 0) {
            *at++ = '\t';
        }
        if (value.kind != VALUE_TEXT) {
            at = put_bytes(at, "\\N", 2);
        }
        for (uint32_t k = 0; k < value.length; k++) {
            const uint8_t byte = (uint8_t)value.text[k];
            if (G_UNLIKELY(ESCAPES[byte] != 0)) {
                *at++ = '\\';
                *at++ = (uint8_t)ESCAPES[byte];
            } else {
                *at++ = byte;
            }
        }
        bytes_advance(out, at);
    }
    g_string_append_c(out, '\n');
}

static Value parse_value(char *text, size_t length)
{
    char *to = memchr(text, '\\', length);

    if (to == NULL) {
        return (Value){text, (uint32_t)length, VALUE_TEXT};
    }
    if (length == 2 && text[0] == '\\' && text[1] == 'N') {
        return (Value){.kind = VALUE_NULL};
    }
    for (const char *from = to, *end = text + length; from < end; from++) {
        *to++ = (char)(*from == '\\' && from + 1 < end ? UNESCAPES[(uint8_t) * ++from] : *from);
    }
    return (Value){text, (uint32_t)(to - text), VALUE_TEXT};
}

bool copy_parse_row(char *line, size_t length, Value *row, size_t count, GError **error)
{
    const char *end = line + length;
    char *at = line;

    for (size_t i = 0; i < count; i++) {
        char *stop = memchr(at, i + 1 < count ? '\t' : '\n', (size_t)(end - at));
        if (stop == NULL) {
            return error_set(error, ERROR_CORRUPT, "COPY sent a row of fewer than %zu columns", count);
        }
        row[i] = parse_value(at, (size_t)(stop - at));
        at = stop + 1;
    }
    return true;
}

/* Once the server has refused a row, libpq leaves COPY, and the reason is in the result. */
static bool fail_with_reason(Database *database, GError **error)
{
    g_autoptr(PGresult) result = database_finish(database, error);
    return result != NULL && database_fail(database, NULL, error);
}

static bool send_all(Database *database, GString *lines, GError **error)
{
    for (size_t sent = 0; sent < lines->len;) {
        const size_t length = MIN(lines->len - sent, 2 * (size_t)PIECE_BYTES);
        if (PQputCopyData(database->connection, lines->str + sent, (int)length) != 1) {
            return fail_with_reason(database, error);
        }
        if (!database_flush(database, error)) {
            return false;
        }
        sent += length;
    }
    g_string_truncate(lines, 0);
    return true;
}

bool copy_send(Database *database, GString *lines, GError **error)
{
    return lines->len < PIECE_BYTES || send_all(database, lines, error);
}

bool copy_end(Database *database, GString *lines, uint64_t rows, GError **error)
{
    if (!send_all(database, lines, error)) {
        return false;
    }
    if (PQputCopyEnd(database->connection, NULL) != 1) {
        return fail_with_reason(database, error);
    }
    g_autoptr(PGresult) result = database_finish(database, error);
    return result != NULL &&
           (g_ascii_strtoull(PQcmdTuples(result), NULL, 10) == rows ||
            error_set(error, ERROR_CONFLICT, "the target kept %s of %" PRIu64 " rows", PQcmdTuples(result), rows));
}

bool copy_read(Database *database, const char *sql, size_t count, RowVisitor visit, void *context, GError **error)
{
    g_autofree Value *values = g_new(Value, count + 1);
    char *line = NULL;
    int length = 0;
    bool ok = database_execute(database, sql, NULL, error);

    while (ok && (ok = database_poll_copy(database, &line, &length, error)) && length >= 0) {
        ok = length == 0 ? database_receive(database, error)
                         : copy_parse_row(line, (size_t)length, values, count, error) && visit(context, values, error);
    }
    PQfreemem(line);
    g_autoptr(PGresult) result = ok ? database_finish(database, error) : NULL;
    return result != NULL;
}
