/* Text for people to read. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* printf format and arguments for a PostgreSQL WAL location. */
#define LSN_FORMAT "%X/%X"
#define LSN_ARGUMENTS(lsn) (unsigned)((lsn) >> 32), (unsigned)(lsn)

/* A copy that is valid UTF-8 on one line: control characters are spelled out, so that a terminal does not obey them. */
char *text_printable(const char *text, size_t length);
/* Formats through text_printable(). */
char *text_format_printable(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);
/* A copy; of a text over 32 kB, only its start and its end, where an error has its hints. */
char *text_abridged(const char *text);
/* The same with ends of any length. */
char *text_ends(const char *text, size_t end_bytes);
/* Such as "2027-01-31 08:15:00.123Z", with `separator` for the space; "?" for a time that no calendar has. */
char *text_time(int64_t time_us, char separator);
/* Such as "1.5 GiB". */
char *text_size(uint64_t bytes);
