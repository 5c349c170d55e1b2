#include "base/listing.h"

#include "base/text.h"

char *listing_of(const GPtrArray *names, guint most)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < MIN(names->len, most); i++) {
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", (const char *)names->pdata[i]);
    }
    if (names->len > most) {
        g_string_append_printf(list, " and %u more", names->len - most);
    }
    return g_string_free(list, FALSE);
}

void listing_append_line(GString *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = text_format_printable(format, arguments);
    va_end(arguments);
    g_string_append_printf(text, "%s\n", line);
}
