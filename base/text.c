#include "base/text.h"

char *text_printable(const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    GString *printable = g_string_sized_new(length);

    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (character == '\n') {
            g_string_append(printable, "\\n");
        } else if (g_unichar_iscntrl(character)) {
            g_string_append_printf(printable, "\\x%02x", character);
        } else {
            g_string_append_unichar(printable, character);
        }
    }
    return g_string_free(printable, FALSE);
}

char *text_format_printable(const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);

    return text_printable(raw, strlen(raw));
}

void text_append_line(GString *text, const char *format, ...)
{
    FORMAT_ARGUMENTS(line, text_format_printable);
    g_string_append_printf(text, "%s\n", line);
}

char *text_list(const GPtrArray *names, guint most)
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

char *text_duration(double seconds)
{
    if (seconds >= 2 * 3600) {
        return g_strdup_printf("%.1f h", seconds / 3600);
    }
    return seconds >= 120 ? g_strdup_printf("%.0f min", seconds / 60)
                          : g_strdup_printf("%.*f s", seconds < 10 ? 1 : 0, seconds);
}

char *text_size(uint64_t bytes)
{
    g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_auto(GStrv) words = g_strsplit(text, "\u00A0", -1);

    return g_strjoinv(" ", words);
}

char *text_ends(const char *text, size_t end_bytes)
{
    const size_t length = strlen(text);

    if (length <= 2 * end_bytes) {
        return g_strdup(text);
    }
    g_autofree char *ends = g_strdup_printf("%.*s ... %s", (int)end_bytes, text, text + length - end_bytes);
    return g_utf8_make_valid(ends, -1);
}

char *text_abridged(const char *text)
{
    return text_ends(text, 16 << 10);
}

char *text_time(int64_t time_us, char separator)
{
    g_autoptr(GDateTime) time = time_us >= 0 ? g_date_time_new_from_unix_utc(time_us / G_USEC_PER_SEC) : NULL;

    if (time == NULL) {
        return g_strdup("?");
    }
    g_autofree char *day = g_date_time_format(time, "%F");
    g_autofree char *clock = g_date_time_format(time, "%T");
    return g_strdup_printf("%s%c%s.%03dZ", day, separator, clock, (int)(time_us % G_USEC_PER_SEC / 1000));
}
