/* The daemons' log, on stderr, and its latest lines in memory. Safe from any thread. `who` is the role and its name,
 * such as "spoke eu". */
#pragma once

#include "base/log_history.h"

#include <jansson.h>
#include <stdbool.h>

/* Formats through text_printable(). */
void log_info(const char *who, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Logs "<who> <what>: <message>" and the error's hints. */
void log_error(const char *who, const char *what, const GError *error);
/* Logs the error that ends the process. In a text log, it has no time or role. */
void log_fatal(const GError *error);

/* From now on each line is a JSON object, even one that a library writes to `stderr`. Call it before there are
 * threads. */
void log_use_json(void);
bool log_is_json(void);

/* As log_history_read() and log_history_forget(). */
GPtrArray *log_recall(const char *who, const char *about);
void log_forget(const char *who);

/* These only format a line. `text` must be printable, except for the line breaks before its hints. The result does not
 * end with a newline. */
char *log_line_text(const char *who, int64_t time_us, const char *text);
/* With time, level, role, name, message and hints. */
json_t *log_line_json(const char *who, int64_t time_us, LogLevel level, const char *text);
