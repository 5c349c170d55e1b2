#include "cli/common/text_table.h"

#include "base/text.h"

#include <string.h>

enum {
    WIDEST_COLUMN = 60
};

struct TextTable {
    const char *alignments;
    size_t column_count;
    int *widths;
    GPtrArray *cells;
};

static void add_texts(TextTable *table, va_list texts)
{
    for (const char *text = NULL; (text = va_arg(texts, const char *)) != NULL;) {
        text_table_add(table, "%s", text);
    }
}

TextTable *text_table_new(const char *alignments, ...)
{
    TextTable *table = g_new(TextTable, 1);
    va_list titles;

    *table = (TextTable){alignments, strlen(alignments), g_new0(int, strlen(alignments)),
                         g_ptr_array_new_with_free_func(g_free)};
    va_start(titles, alignments);
    add_texts(table, titles);
    va_end(titles);
    return table;
}

void text_table_free(TextTable *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table->widths);
    g_free(table);
}

static int width_of(const char *cell)
{
    int width = 0;

    for (const char *at = cell; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return width;
}

void text_table_add(TextTable *table, const char *format, ...)
{
    int *widest = &table->widths[table->cells->len % table->column_count];
    FORMAT_ARGUMENTS(cell, text_format_printable);
    const int width = width_of(cell);
    *widest = width <= WIDEST_COLUMN ? MAX(*widest, width) : *widest;
    g_ptr_array_add(table->cells, g_steal_pointer(&cell));
}

void text_table_add_texts(TextTable *table, ...)
{
    va_list texts;

    va_start(texts, table);
    add_texts(table, texts);
    va_end(texts);
}

void text_table_add_members(TextTable *table, const json_t *object, ...)
{
    va_list keys;

    va_start(keys, object);
    for (const char *key = NULL; (key = va_arg(keys, const char *)) != NULL;) {
        const json_t *value = json_object_get(object, key);
        if (json_is_integer(value)) {
            text_table_add(table, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        } else {
            text_table_add(table, "%s", json_is_string(value) ? json_string_value(value) : "-");
        }
    }
    va_end(keys);
}

void text_table_append_to(const TextTable *table, GString *text)
{
    for (guint i = 0; i < table->cells->len; i++) {
        const size_t column = i % table->column_count;
        const char *cell = table->cells->pdata[i];
        const int spare = table->widths[column] - width_of(cell);
        const int before = table->alignments[column] == 'r' ? MAX(spare, 0) : 0;
        g_string_append_printf(text, "%*s%s", before, "", cell);
        if (column + 1 < table->column_count) {
            g_string_append_printf(text, "%*s", MAX(spare, 0) - before + 2, "");
        } else {
            g_string_append_c(text, '\n');
        }
    }
}
