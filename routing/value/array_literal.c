#include "routing/value/array_literal.h"

#include <stdbool.h>
#include <string.h>

#define SPACE " \t\n\r\v\f"

static bool accept(const char **at, char wanted)
{
    *at += strspn(*at, SPACE);
    if (**at != wanted) {
        return false;
    }
    (*at)++;
    return true;
}

/* Reads up to one of `stops` or the end. Returns the length without trailing space that no backslash protects. */
static size_t read_until(const char **at, const char *stops, GString *element)
{
    size_t significant = 0;

    for (; strchr(stops, **at) == NULL; (*at)++) {
        const bool is_space = strchr(SPACE, **at) != NULL;

        if (**at == '\\' && (*at)[1] != '\0') {
            (*at)++;
        }
        g_string_append_c(element, **at);
        significant = is_space ? significant : element->len;
    }
    return significant;
}

static bool read_element(const char **at, GPtrArray *elements)
{
    g_autoptr(GString) element = g_string_new(NULL);

    if (accept(at, '"')) {
        read_until(at, "\"", element);
        g_ptr_array_add(elements, g_strdup(element->str));
        return accept(at, '"');
    }
    const char *start = *at;
    g_string_truncate(element, read_until(at, ",{}\"", element));
    const bool is_null = element->len == strlen("null") && g_ascii_strncasecmp(start, "null", element->len) == 0;

    g_ptr_array_add(elements, is_null ? NULL : g_strdup(element->str));
    return element->len > 0;
}

GPtrArray *array_literal_split(const char *text)
{
    g_autoptr(GPtrArray) elements = g_ptr_array_new_with_free_func(g_free);
    const char *at = text;

    if (!accept(&at, '{')) {
        return NULL;
    }
    while (!accept(&at, '}')) {
        if ((elements->len > 0 && !accept(&at, ',')) || !read_element(&at, elements)) {
            return NULL;
        }
    }
    return at[strspn(at, SPACE)] == '\0' ? g_steal_pointer(&elements) : NULL;
}
