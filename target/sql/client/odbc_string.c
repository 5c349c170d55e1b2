#include "target/sql/client/odbc_string.h"

#include "target/sql/dialect/dialect.h"

#define SPACES " \t\r\n"
#define SECRET_WORDS "(pwd|pass|secret|token)" /* in a keyword */
#define SYNTAX_HINT                                                                                                \
    "write odbc:KEYWORD=value;KEYWORD=value, and put a value that has a semicolon in {braces}, with each } in it " \
    "doubled; a ${VARIABLE} needs no braces"

enum {
    /* With the dialects' options, the text must fit in unixODBC's buffers of 1024 bytes. */
    MAX_LENGTH = 900
};

typedef struct {
    char *keyword;
    char *value;
    char *written; /* the value with its braces, which not every driver understands */
} OdbcAttribute;

struct OdbcString {
    GArray *attributes;
};

static void clear_attribute(void *data)
{
    OdbcAttribute *attribute = data;

    g_free(attribute->keyword);
    g_free(attribute->value);
    g_free(attribute->written);
}

void odbc_string_free(OdbcString *string)
{
    g_array_unref(string->attributes);
    g_free(string);
}

static const OdbcAttribute *attribute_at(const OdbcString *string, guint index)
{
    return &g_array_index(string->attributes, OdbcAttribute, index);
}

const char *odbc_string_value(const OdbcString *string, const char *keyword)
{
    for (guint i = 0; i < string->attributes->len; i++) {
        if (g_ascii_strcasecmp(attribute_at(string, i)->keyword, keyword) == 0) {
            return attribute_at(string, i)->value;
        }
    }
    return NULL;
}

static bool is_secret(const char *keyword)
{
    return g_regex_match_simple(SECRET_WORDS, keyword, G_REGEX_CASELESS, 0);
}

/* Moves `*at` from the opening brace to the semicolon or the end. NULL if the braces do not enclose the whole value. */
static char *read_braced_value(const char **at)
{
    GString *value = g_string_new(NULL);
    const char *next = *at + 1;

    for (; *next != '\0' && (*next != '}' || next[1] == '}'); next += *next == '}' ? 2 : 1) {
        g_string_append_c(value, *next);
    }
    *at = *next == '}' ? next + 1 + strspn(next + 1, SPACES) : next;
    return g_string_free(value, *next != '}' || (**at != ';' && **at != '\0'));
}

static bool read_attribute(OdbcString *string, const char **at)
{
    const size_t length = strspn(*at, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-." SPACES);

    if (length == 0 || (*at)[length] != '=') {
        return false;
    }
    OdbcAttribute attribute = {.keyword = g_strchomp(g_strndup(*at, length))};
    const char *start = *at + length + 1 + strspn(*at + length + 1, SPACES);
    *at = start;
    if (*start == '{') {
        attribute.value = read_braced_value(at);
    } else {
        *at += strcspn(start, ";");
        attribute.value = g_strchomp(g_strndup(start, (size_t)(*at - start)));
    }
    attribute.written = g_strchomp(g_strndup(start, (size_t)(*at - start)));
    g_array_append_val(string->attributes, attribute);
    /* Without a semicolon before it, a password becomes a part of a value that drivers quote in their errors. */
    return attribute.value != NULL &&
           (is_secret(attribute.keyword) ||
            !g_regex_match_simple(SECRET_WORDS "(word)?\\s*=", attribute.value, G_REGEX_CASELESS | G_REGEX_RAW, 0));
}

OdbcString *odbc_string_parse(const char *text, GError **error)
{
    g_autoptr(OdbcString) string = g_new(OdbcString, 1);

    string->attributes = g_array_new(FALSE, FALSE, sizeof(OdbcAttribute));
    g_array_set_clear_func(string->attributes, clear_attribute);
    if (strlen(text) > MAX_LENGTH) {
        error_set(error, ERROR_CONFIG, "the dsn is longer than %d bytes", MAX_LENGTH);
        error_hint(error, "move its settings to a data source in /etc/odbc.ini, and write odbc:DSN=NAME");
        return NULL;
    }
    for (const char *at = text; *(at += strspn(at, ";" SPACES)) != '\0';) {
        if (!read_attribute(string, &at)) {
            error_set(error, ERROR_CONFIG, "the dsn is not an ODBC connection string");
            error_hint(error, "%s", SYNTAX_HINT);
            return NULL;
        }
    }
    if (odbc_string_value(string, "Driver") == NULL && odbc_string_value(string, "DSN") == NULL) {
        error_set(error, ERROR_CONFIG, "the dsn has neither Driver nor DSN");
        error_hint(error, "write odbc:Driver={MariaDB Unicode};Server=HOST;Database=NAME;User=NAME, or odbc:DSN=NAME "
                          "for a data source in /etc/odbc.ini");
        return NULL;
    }
    return g_steal_pointer(&string);
}

static bool is_pinned(const char *keyword)
{
    for (const Dialect *const *dialect = ODBC_DIALECTS; *dialect != NULL; dialect++) {
        for (const ConnectOption *at = (*dialect)->session->options; at != NULL && at->keyword != NULL; at++) {
            if (!at->is_default && g_ascii_strcasecmp(at->keyword, keyword) == 0) {
                return true;
            }
        }
    }
    return false;
}

char *odbc_string_format(const OdbcString *string)
{
    GString *text = g_string_new(NULL);

    /* The options come first. MariaDB's driver lets OPTION reset the flags that other keywords have set before it. */
    for (const Dialect *const *dialect = ODBC_DIALECTS; *dialect != NULL; dialect++) {
        for (const ConnectOption *at = (*dialect)->session->options; at != NULL && at->keyword != NULL; at++) {
            if (at->value != NULL && (!at->is_default || odbc_string_value(string, at->keyword) == NULL)) {
                g_string_append_printf(text, "%s=%s;", at->keyword, at->value);
            }
        }
    }
    for (guint i = 0; i < string->attributes->len; i++) {
        const OdbcAttribute *attribute = attribute_at(string, i);
        if (!is_pinned(attribute->keyword)) {
            g_string_append_printf(text, "%s=%s;", attribute->keyword, attribute->written);
        }
    }
    return g_string_free(text, FALSE);
}

char *odbc_string_hide_secrets(const OdbcString *string, const char *message)
{
    GString *text = g_string_new(message);

    for (guint i = 0; i < string->attributes->len; i++) {
        const OdbcAttribute *attribute = attribute_at(string, i);
        if (is_secret(attribute->keyword) && attribute->value[0] != '\0') {
            g_string_replace(text, attribute->written, "***", 0);
            g_string_replace(text, attribute->value, "***", 0);
        }
    }
    return g_string_free(text, FALSE);
}
