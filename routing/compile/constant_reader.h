/* How the compiler learns the values of a rule's literals and vars. Only the source can parse them as PostgreSQL does.
 */
#pragma once

#include <glib.h>

/* `read` parses `spelling` as `type`, and returns the text that the source prints for that value, or NULL and an error.
 * `type` is valid after `::` with an empty search_path. The text is borrowed, and must live until the rule is compiled.
 */
typedef struct {
    const char *(*read)(void *context, const char *type, const char *spelling, GError **error);
    void *context;
} ConstantReader;
