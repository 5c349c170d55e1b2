/* Text for people to read. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* printf format and arguments for a PostgreSQL WAL location. */
#define LSN_FORMAT "%X/%X"
#define LSN_ARGUMENTS(lsn) (unsigned)((lsn) >> 32), (unsigned)(lsn)

/* In a function with the parameters `format, ...`: declares `text`, the formatted string, and frees it at the end. */
#define FORMAT_ARGUMENTS(text, formatter)                 \
    va_list arguments;                                    \
    va_start(arguments, format);                          \
    g_autofree char *text = formatter(format, arguments); \
    va_end(arguments)

enum {
    TEXT_LIST_BRIEF = 5 /* how many names a message usually lists */
};

/* A copy that is valid UTF-8 on one line. Control characters are escaped, so that a terminal does not obey them. */
char *text_printable(const char *text, size_t length);
/* These format through text_printable(). The second adds a newline. */
char *text_format_printable(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);
void text_append_line(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A copy. Of a long text it keeps only the start and the end, where an error has its hints. */
char *text_ends(const char *text, size_t end_bytes);
/* The same, for a text over 32 kB. */
char *text_abridged(const char *text);
/* "a, b, c". With more than `most` names: "a, b and 7 more". */
char *text_list(const GPtrArray *names, guint most);
/* Such as "2027-01-31 08:15:00.123Z", with `separator` in place of the space. "?" if the time is out of range. */
char *text_time(int64_t time_us, char separator);
/* Such as "0.3 s", "12 s", "4 min" or "2.5 h". */
char *text_duration(double seconds);
/* Such as "1.5 GiB". */
char *text_size(uint64_t bytes);
