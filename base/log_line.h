/* Formats one event of the log, as text or as JSON. No I/O. */
#pragma once

#include "base/log_history.h"

#include <jansson.h>

/* `text` must be printable, except for the line breaks before its hints. The result does not end with a newline. */
char *log_line_text(const char *who, int64_t time_us, const char *text);
/* With time, level, role, name, message and hints. */
json_t *log_line_json(const char *who, int64_t time_us, LogLevel level, const char *text);
