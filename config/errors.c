#include "config/errors.h"

#include "base/suggest.h"

enum {
    LISTED_NAMES = 8
};

bool config_error_at(GError **error, unsigned line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    return line == NO_LINE ? error_set(error, ERROR_CONFIG, "%s", text)
                           : error_set(error, ERROR_CONFIG, "%u: %s", line, text);
}

const char *config_safe_name(const char *name)
{
    return strpbrk(name, "=@") != NULL || strstr(name, "://") != NULL ? HIDDEN_NAME : name;
}

bool config_suggest(GError **error, const char *name, const GPtrArray *names, const char *plural)
{
    const char *nearest = suggest_nearest(name, (const char *const *)names->pdata, names->len);

    if (nearest != NULL) {
        return error_hint(error, "did you mean %s?", nearest);
    }
    if (names->len == 0) {
        return error_hint(error, "the file has no %s", plural);
    }
    g_autoptr(GString) list = g_string_new(names->pdata[0]);
    for (unsigned i = 1; i < names->len && i < LISTED_NAMES; i++) {
        g_string_append_printf(list, ", %s", (const char *)names->pdata[i]);
    }
    return error_hint(error, "the %s are %s%s", plural, list->str, names->len > LISTED_NAMES ? ", ..." : "");
}
