/* Errors about the configuration. They name keys and lines, but never quote a value, which may hold a password. */
#pragma once

#include "base/error.h"

enum {
    NO_LINE = 0 /* for a setting that comes from the command line */
};

/* Sets ERROR_CONFIG with a message that starts with "line: ". The caller puts the path before it. Returns false. */
bool config_error_at(GError **error, unsigned line, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A copy of `name` for a message. The user may have written a DSN in place of a name, so text with one of = : @ is cut
 * after its first word, as in "password=...". If that word may itself be a password, none of the text is shown. */
char *config_safe_name(const char *name);
/* The same for a key at that column of the file. A key that cannot be shown is pointed at by its column. */
char *config_safe_key(const char *key, unsigned column, bool may_be_secret);

/* Adds a hint: the one of `names` that is nearest to `name`, or else "the `plural` are ...". Returns false. */
bool config_suggest(GError **error, const char *name, const GPtrArray *names, const char *plural);
