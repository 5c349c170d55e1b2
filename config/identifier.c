#include "config/identifier.h"

#include <glib.h>
#include <stdbool.h>

static bool is_letter(const char *at)
{
    if ((unsigned char)*at < 0x80) {
        return g_ascii_isalpha(*at) || *at == '_';
    }
    /* PostgreSQL takes any other character for a letter, but a pasted no-break space is never meant as one. */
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
