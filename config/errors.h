/* Messages about the file. They name keys, and never quote a value or a line: either may be a DSN. */
#pragma once

#include "base/error.h"

#define HIDDEN_NAME "(not shown: it may be part of a DSN)"

enum {
    NO_LINE = 0 /* for what the command line gives in place of a file */
};

/* Sets ERROR_CONFIG with a message that starts with "line: ", for the caller to put the path before. Returns false. */
bool config_error_at(GError **error, unsigned line, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* `name`, unless it looks like a DSN that was written where a name belongs. */
const char *config_safe_name(const char *name);

/* Hints at the one of `names` nearest to `name`, or else lists the first few as "the `plural` are ...". */
bool config_suggest(GError **error, const char *name, const GPtrArray *names, const char *plural);
