#include "config/errors.h"

#include "base/suggest.h"
#include "base/text.h"

enum {
    LISTED_NAMES = 16
};

bool config_error_at(GError **error, unsigned line, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, g_strdup_vprintf);

    return line == NO_LINE ? error_set(error, ERROR_CONFIG, "%s", text)
                           : error_set(error, ERROR_CONFIG, "%u: %s", line, text);
}

/* NULL if no part of `name` is safe to show. */
static char *safe_part(const char *name)
{
    const size_t word = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z "_. ");

    if (strpbrk(name, "=:@") == NULL) {
        return g_strdup(name);
    }
    /* A password in base64 may end with = or ==. */
    const bool is_keyword = name[word] == ':' || (name[word] == '=' && strchr("=", name[word + 1]) == NULL);
    return word > 0 && is_keyword ? g_strdup_printf("%.*s...", (int)word + 1, name) : NULL;
}

char *config_safe_name(const char *name)
{
    char *part = safe_part(name);

    return part != NULL ? part : g_strdup("<text that may hold a password>");
}

char *config_safe_key(const char *key, unsigned column, bool may_be_secret)
{
    char *part = may_be_secret ? NULL : safe_part(key);

    return part != NULL ? part : g_strdup_printf("<text at column %u that may hold a password>", column);
}

bool config_suggest(GError **error, const char *name, const GPtrArray *names, const char *plural)
{
    const char *nearest = suggest_nearest(name, (const char *const *)names->pdata, names->len);

    if (nearest != NULL) {
        return error_hint(error, "did you mean %s?", nearest);
    }
    if (names->len == 0) {
        return error_hint(error, "the configuration has no %s", plural);
    }
    g_autofree char *list = text_list(names, LISTED_NAMES);
    return error_hint(error, "the %s are %s", plural, list);
}
