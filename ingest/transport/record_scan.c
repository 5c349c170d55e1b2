#include "ingest/transport/record_scan.h"

enum {
    /* A longer line is divided between its values, so that a file without newlines needs little memory. */
    LONG_LINE_BYTES = 1 << 20,
    LAST_BYTES_OF_NULL = 'n' << 24 | 'u' << 16 | 'l' << 8 | 'l'
};

static bool is_lead(uint8_t byte)
{
    return g_ascii_isspace(byte) || byte == 0xEF || byte == 0xBB || byte == 0xBF;
}

static void skip_lead(RecordScan *scan, Cursor *bytes)
{
    while (cursor_left(bytes) > 0 && is_lead(*bytes->at)) {
        scan->lead_newlines += cursor_u8(bytes) == '\n';
        scan->lead_bytes++;
    }
    scan->length = scan->lead_bytes;
    scan->newlines = scan->lead_newlines;
}

/* The usual case needs no look at each byte: inside a JSON value, no line that starts with { follows a }. */
static bool take_plain_line(RecordScan *scan, Cursor bytes)
{
    const uint8_t *newline = memchr(bytes.at, '\n', cursor_left(&bytes));

    if (newline == NULL || newline - bytes.at < 2 || newline + 1 == bytes.end || newline[1] != '{' ||
        newline[newline[-1] == '\r' ? -2 : -1] != '}') {
        return false;
    }
    scan->length += (uint64_t)(newline + 1 - bytes.at);
    scan->newlines++;
    return true;
}

/* Returns true if the record ends with this byte. */
static bool add_byte(RecordScan *scan, uint8_t byte)
{
    scan->length++;
    scan->ends_line = byte == '\n';
    if (scan->ends_line) {
        scan->newlines++;
        scan->is_pretty_printed |= scan->last_bytes == '{';
        return scan->depth <= 0 || scan->is_in_string || scan->is_malformed;
    }
    if (scan->is_in_string) {
        scan->is_in_string = scan->is_escaped || byte != '"';
        scan->is_escaped = !scan->is_escaped && byte == '\\';
        return false;
    }
    if (g_ascii_isspace(byte)) {
        return false;
    }
    const uint8_t before = (uint8_t)scan->last_bytes;
    scan->last_bytes = scan->last_bytes << 8 | byte;
    scan->is_in_string = byte == '"';
    if (byte == '{' || byte == '[') {
        scan->is_malformed |= scan->depth > 0 && before != ':' && before != ',' && before != '[';
        scan->depth++;
    } else if (byte == '}' || byte == ']') {
        scan->depth--;
        return scan->depth == 0 && (scan->newlines > scan->lead_newlines || scan->length > LONG_LINE_BYTES);
    }
    return false;
}

bool record_scan_add(RecordScan *scan, Cursor bytes)
{
    if (!record_scan_has_begun(scan)) {
        skip_lead(scan, &bytes);
        if (take_plain_line(scan, bytes)) {
            return true;
        }
    }
    while (cursor_left(&bytes) > 0) {
        if (add_byte(scan, cursor_u8(&bytes))) {
            return true;
        }
    }
    return false;
}

bool record_scan_is_whole(const RecordScan *scan)
{
    const uint8_t last = (uint8_t)scan->last_bytes;

    return scan->depth == 0 && !scan->is_in_string &&
           (last == '}' || last == ']' || scan->last_bytes == LAST_BYTES_OF_NULL);
}
