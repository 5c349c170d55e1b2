#include "base/log.h"

#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

static void write_entry(const char *who, const char *text)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%F %T");

    /* On a terminal the line may hold a progress bar, which its owner draws again. */
    (void)fprintf(stderr, "%s%s.%03dZ %s %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", time,
                  g_date_time_get_microsecond(now) / 1000, who, text);
}

void log_info(const char *who, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = text_printable(raw, strlen(raw));
    write_entry(who, text);
}

void log_error(const char *who, const char *what, const GError *error)
{
    g_autofree char *text = g_strconcat(what, ": ", error->message, NULL);
    write_entry(who, text);
}
