/* Text for people to read. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* printf format and arguments for a PostgreSQL WAL location. */
#define LSN_FORMAT "%X/%X"
#define LSN_ARGUMENTS(lsn) (unsigned)((lsn) >> 32), (unsigned)(lsn)

/* A copy that is valid UTF-8 on one line: control characters are spelled out, so that a terminal does not obey them. */
char *text_printable(const char *text, size_t length);
/* A copy; of a text over 32 kB, only its start and its end, where an error has its hints. */
char *text_abridged(const char *text);
/* Such as "1.5 GiB". */
char *text_size(uint64_t bytes);
