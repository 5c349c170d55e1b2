#include "target/sql/verify/sample_keys.h"

#include "target/table.h"

#include <inttypes.h>

enum {
    KEY_CHARACTERS = 200,
    VALUE_BYTES = 4 * KEY_CHARACTERS,
};

static void append_value(GString *text, const SqlValue *value)
{
    const uint32_t length = MIN(value->length, VALUE_BYTES);
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    switch (value->kind) {
    case SQL_VALUE_NULL:
        break;
    case SQL_VALUE_INTEGER:
        g_string_append_printf(text, "%" PRId64, value->integer);
        break;
    case SQL_VALUE_REAL:
        g_string_append(text, g_ascii_formatd(number, sizeof number, "%.15g", value->real));
        break;
    case SQL_VALUE_TEXT:
        g_string_append_len(text, value->bytes, length);
        break;
    case SQL_VALUE_BYTES:
        g_string_append(text, "\\x");
        for (uint32_t i = 0; i < length; i++) {
            g_string_append_printf(text, "%02x", (unsigned char)value->bytes[i]);
        }
        break;
    }
}

char *sample_key_text(const SqlValue *row, const GArray *columns, guint count)
{
    g_autoptr(GString) key = g_string_new("(");
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < count; i++) {
        const SqlValue *value = &row[index_at(columns, i)];
        append_value(g_string_truncate(text, 0), value);
        const bool is_quoted =
            value->kind != SQL_VALUE_NULL && (text->len == 0 || strpbrk(text->str, "\"\\(), \t\r\n"));
        g_string_replace(text, "\\", "\\\\", 0);
        g_string_replace(text, "\"", "\"\"", 0);
        g_string_append_printf(key, is_quoted ? "%s\"%s\"" : "%s%s", i > 0 ? "," : "", text->str);
    }
    g_string_append_c(key, ')');
    g_autofree char *valid = g_utf8_make_valid(key->str, -1);
    return g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), KEY_CHARACTERS));
}

static bool comes_before(const char *left, const char *right)
{
    return strlen(left) != strlen(right) ? strlen(left) < strlen(right) : strcmp(left, right) < 0;
}

void sample_keys_add(GPtrArray *keys, char *key, guint most)
{
    guint place = keys->len;

    while (place > 0 && comes_before(key, keys->pdata[place - 1])) {
        place--;
    }
    g_ptr_array_insert(keys, (int)place, key);
    g_ptr_array_set_size(keys, (int)MIN(keys->len, most));
}
