#include "ingest/format/olr_repair.h"

enum {
    LAST_CONTROL = 31,
    ESCAPE_BYTES = sizeof "\\u0000" - 1
};

static bool starts_with(const Cursor *in, const char *text)
{
    return cursor_left(in) >= strlen(text) && memcmp(in->at, text, strlen(text)) == 0;
}

/* The character that OpenLogReplicator means by the escape at `in`, or -1 if it has no such escape. */
static int decimal_code(const Cursor *in)
{
    if (cursor_left(in) < ESCAPE_BYTES || !starts_with(in, "\\u00") || !g_ascii_isdigit(in->at[4]) ||
        !g_ascii_isdigit(in->at[5])) {
        return -1;
    }
    const int code = (in->at[4] - '0') * 10 + (in->at[5] - '0');
    return code < LAST_CONTROL && (code == 0 || strchr("\b\t\n\f\r", code) == NULL) ? code : -1;
}

bool olr_has_decimal_escapes(Cursor record)
{
    bool differs = false;

    for (const uint8_t *at; (at = memchr(record.at, '\\', cursor_left(&record))) != NULL; cursor_take(&record, 2)) {
        record.at = at;
        if (starts_with(&record, "\\u")) {
            if (decimal_code(&record) < 0) {
                return false;
            }
            differs |= decimal_code(&record) >= 10;
        }
    }
    return differs;
}

static void copy(Cursor *in, size_t length, GString *out)
{
    const Cursor part = cursor_take(in, MIN(length, cursor_left(in)));

    g_string_append_len(out, (const char *)part.at, (gssize)cursor_left(&part));
}

/* Also copies both quotes. */
static void repair_string(Cursor *in, bool has_decimal_escapes, GString *out)
{
    copy(in, 1, out);
    while (cursor_left(in) > 0 && *in->at != '"') {
        if (*in->at == LAST_CONTROL) {
            g_string_append_printf(out, "\\u%04x", cursor_u8(in));
        } else if (*in->at != '\\') {
            g_string_append_c(out, (char)cursor_u8(in));
        } else if (has_decimal_escapes && decimal_code(in) >= 0) {
            g_string_append_printf(out, "\\u%04x", decimal_code(in));
            cursor_take(in, ESCAPE_BYTES);
        } else {
            copy(in, 2, out);
        }
    }
    copy(in, 1, out);
}

static bool repair_float(Cursor *in, GString *out)
{
    static const char *const SPELLINGS[][2] = {
        {":nan", ":\"NaN\""}, {":-nan", ":\"NaN\""}, {":inf", ":\"Infinity\""}, {":-inf", ":\"-Infinity\""}};

    for (size_t i = 0; i < G_N_ELEMENTS(SPELLINGS); i++) {
        if (starts_with(in, SPELLINGS[i][0])) {
            cursor_take(in, strlen(SPELLINGS[i][0]));
            g_string_append(out, SPELLINGS[i][1]);
            return true;
        }
    }
    return false;
}

GString *olr_repair(Cursor record)
{
    GString *out = g_string_sized_new(cursor_left(&record));
    const bool has_decimal_escapes = olr_has_decimal_escapes(record);

    while (cursor_left(&record) > 0) {
        if (*record.at == '"') {
            repair_string(&record, has_decimal_escapes, out);
        } else if (!repair_float(&record, out)) {
            copy(&record, 1, out);
        }
    }
    return out;
}
