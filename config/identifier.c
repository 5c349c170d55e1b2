#include "config/identifier.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool is_letter(const char *at)
{
    if ((unsigned char)*at < 0x80) {
        return g_ascii_isalpha(*at) || *at == '_';
    }
    /* PostgreSQL treats all other characters as letters. A no-break space is an exception here: it was pasted by
     * mistake. */
    return !g_unichar_isspace(g_utf8_get_char_validated(at, -1));
}

size_t identifier_span(const char *text)
{
    const char *at = text;

    while (is_letter(at) || (at > text && (g_ascii_isdigit(*at) || *at == '$'))) {
        at++;
    }
    return (size_t)(at - text);
}

static char *take_quoted(const char **at)
{
    g_autoptr(GString) part = g_string_new(NULL);

    for (const char *next = *at + 1; *next != '\0'; next++) {
        if (*next == '"' && *++next != '"') {
            *at = next;
            return part->len > 0 ? g_strdup(part->str) : NULL;
        }
        g_string_append_c(part, *next);
    }
    return NULL;
}

static char *take_unquoted(const char **at)
{
    const size_t length = identifier_span(*at);

    *at += length;
    return length > 0 ? g_ascii_strdown(*at - length, (gssize)length) : NULL;
}

char *identifier_take(const char **at)
{
    *at += strspn(*at, IDENTIFIER_SPACES);
    char *part = **at == '"' ? take_quoted(at) : take_unquoted(at);
    *at += strspn(*at, IDENTIFIER_SPACES);
    return part;
}

char *identifier_parse(const char *text)
{
    g_autofree char *name = identifier_take(&text);

    return *text == '\0' ? g_steal_pointer(&name) : NULL;
}
