#include "cli/common/value_text.h"

#include "base/encoding.h"
#include "base/text.h"

enum {
    END_BYTES = 60
};

static char *converted(const Value *value, const char *name)
{
    g_autoptr(Encoding) encoding = encoding_open(name);
    GString *text = g_string_new(NULL);
    const bool is_converted = encoding_to_utf8(encoding, value->text, value->length, text);

    return g_string_free(text, !is_converted);
}

json_t *value_json(const Value *value, const char *encoding)
{
    if (value->kind != VALUE_TEXT) {
        return json_null();
    }
    g_autofree char *text = converted(value, encoding);
    text = text != NULL ? text : g_utf8_make_valid(value->text, value->length);
    return json_string(text);
}

void value_append(GString *text, const json_t *value)
{
    if (!json_is_string(value)) {
        g_string_append(text, "NULL");
        return;
    }
    g_autofree char *ends = text_ends(json_string_value(value), END_BYTES);
    g_autofree char *printable = text_printable(ends, strlen(ends));
    const char *digits = printable + (printable[0] == '-');
    if (g_ascii_isdigit(digits[0]) && digits[strspn(digits, G_CSET_DIGITS ".")] == '\0') {
        g_string_append(text, printable);
        return;
    }
    g_autoptr(GString) quoted = g_string_new(printable);
    g_string_replace(quoted, "'", "''", 0);
    g_string_append_printf(text, "'%s'", quoted->str);
}

void values_append(GString *text, json_t *row)
{
    const char *separator = "";

    for (void *each = json_object_iter(row); each != NULL; each = json_object_iter_next(row, each)) {
        g_autofree char *name = text_printable(json_object_iter_key(each), strlen(json_object_iter_key(each)));
        g_string_append_printf(text, "%s%s = ", separator, name);
        value_append(text, json_object_iter_value(each));
        separator = ", ";
    }
}

json_t *values_json(const Pb__Table *table, const Value *row)
{
    json_t *object = json_object();

    for (size_t i = 0; i < table->n_columns; i++) {
        g_autofree char *name = g_utf8_make_valid(table->columns[i]->name, -1);
        if (row[i].kind != VALUE_ABSENT) {
            json_object_set_new(object, name, value_json(&row[i], table->encoding));
        }
    }
    return object;
}
