#include "postgres/client/quote.h"

/* Puts `escape` before each quote and each `escape`. */
static GString *append_quoted(GString *out, const char *text, char quote, char escape)
{
    g_string_append_c(out, quote);
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == quote || *at == escape) {
            g_string_append_c(out, escape);
        }
        g_string_append_c(out, *at);
    }
    return g_string_append_c(out, quote);
}

GString *quote_identifier(GString *sql, const char *name)
{
    return append_quoted(sql, name, '"', '"');
}

GString *quote_table(GString *sql, const char *schema, const char *name)
{
    return quote_identifier(g_string_append_c(quote_identifier(sql, schema), '.'), name);
}

GString *quote_literal(GString *sql, const char *text)
{
    return append_quoted(sql, text, '\'', '\'');
}

char *quoted_identifier(const char *name)
{
    return g_string_free(quote_identifier(g_string_new(NULL), name), FALSE);
}

char *quoted_table(const char *schema, const char *name)
{
    return g_string_free(quote_table(g_string_new(NULL), schema, name), FALSE);
}

char *quoted_literal(const char *text)
{
    return g_string_free(quote_literal(g_string_new(NULL), text), FALSE);
}

Bigint bigint(guint64 value)
{
    Bigint result;

    g_snprintf(result.text, sizeof result.text, "%" G_GINT64_FORMAT, (gint64)value);
    return result;
}

GString *array_new(void)
{
    return g_string_new("{}");
}

bool array_is_empty(const GString *array)
{
    return g_str_equal(array->str, "{}");
}

void array_add(GString *array, const char *item)
{
    g_string_truncate(array, array->len - 1);
    if (array->len > 1) {
        g_string_append_c(array, ',');
    }
    append_quoted(array, item, '"', '\\');
    g_string_append_c(array, '}');
}

void array_add_number(GString *array, guint64 number)
{
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, number);
    array_add(array, text);
}
