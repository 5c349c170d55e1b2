#include "config/yaml/quote.h"

#include "base/text.h"

#include <stdbool.h>
#include <string.h>

#define PLAIN_START G_CSET_A_2_Z G_CSET_a_2_z "_"
#define PLAIN PLAIN_START G_CSET_DIGITS " .,=-/@${}\"'*"

/* YAML also breaks lines at U+2028 and U+2029, which GLib counts as printable. */
static bool is_visible(gunichar character)
{
    return character == ' ' || (g_unichar_isgraph(character) && !g_unichar_isspace(character));
}

static bool is_plain(const char *text)
{
    return strspn(text, PLAIN_START) > 0 && text[strspn(text, PLAIN)] == '\0' && !g_str_has_suffix(text, " ") &&
           g_ascii_strcasecmp(text, "null") != 0;
}

static char *with_escapes(const char *text)
{
    GString *scalar = g_string_new("\"");

    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\') {
            g_string_append_printf(scalar, "\\%c", *at);
        } else if (is_visible(character)) {
            g_string_append_unichar(scalar, character);
        } else if (character <= G_MAXUINT16) {
            g_string_append_printf(scalar, "\\u%04x", character);
        } else {
            g_string_append_printf(scalar, "\\U%08x", character);
        }
    }
    return g_string_free(g_string_append_c(scalar, '"'), FALSE);
}

char *quote_yaml_scalar(const char *text)
{
    if (is_plain(text)) {
        return g_strdup(text);
    }
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        if (!is_visible(g_utf8_get_char(at))) {
            return with_escapes(text);
        }
    }
    g_autoptr(GString) doubled = g_string_new(text);
    g_string_replace(doubled, "'", "''", 0);
    return g_strdup_printf("'%s'", doubled->str);
}

static bool is_plain_word(const char *text)
{
    return g_regex_match_simple("\\A(?!(null|true|false|yes|no|on|off)\\z)[a-z_][a-z0-9_]*\\z", text,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

char *quote_yaml_item(const char *text)
{
    if (is_plain_word(text)) {
        return g_strdup(text);
    }
    return is_plain(text) ? with_escapes(text) : quote_yaml_scalar(text);
}

char *quote_yaml_sql(const char *text)
{
    const size_t length = strlen(text);
    bool is_plain_phrase = strspn(text, PLAIN_START "(") > 0 && strpbrk(text, " (:") != NULL &&
                           strchr(": ", text[length - 1]) == NULL && strstr(text, ": ") == NULL &&
                           strstr(text, " #") == NULL;

    for (size_t i = 0; i < length; i++) {
        is_plain_phrase = is_plain_phrase && g_ascii_isprint(text[i]);
    }
    return is_plain_phrase || is_plain_word(text) ? g_strdup(text) : with_escapes(text);
}

void append_yaml_comment(GString *file, int indent, const char *format, ...)
{
    FORMAT_ARGUMENTS(raw, g_strdup_vprintf);
    g_autofree char *text = g_utf8_make_valid(raw, -1);

    g_string_append_printf(file, "%*s# ", indent, "");
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(file, is_visible(character) ? character : '?');
    }
    g_string_append_c(file, '\n');
}
