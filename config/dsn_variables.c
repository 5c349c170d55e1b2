/* Replaces each ${VARIABLE} in a DSN. How a value must be quoted depends on where it stands, so this tracks the state
 * that the parser of libpq or of ODBC will be in. */
#include "config/config.h"

typedef enum {
    IN_KEYWORD,
    BEFORE_VALUE,
    IN_BARE_VALUE,
    IN_QUOTES,
    IN_ADDED_QUOTES, /* a value that starts with a variable gets quotes, because it may be empty */
    IN_URI,
    IN_PLAIN_TEXT, /* in a path, or not in a DSN */
    IN_ODBC_KEYWORD,
    BEFORE_ODBC_VALUE,
    IN_ODBC_VALUE,
    IN_ODBC_BRACES,
    AFTER_ODBC_BRACE, /* which ends the value, unless a second one follows */
} DsnPlace;

typedef struct {
    GString *text;
    const char *subject; /* for messages */
    DsnPlace place;
    bool escaped; /* by the backslash before */
    DsnKind kind;
    size_t value_start; /* of the ODBC value without braces that is being read */
    size_t value_end;   /* before the spaces that the DSN has after it */
    bool needs_braces;  /* because of a variable in it */
} Expansion;

static DsnKind kind_of_prefix(const char *text)
{
    text += strspn(text, " \t\r\n");
    return g_ascii_strcasecmp(text, "sqlite:") == 0 ? DSN_SQLITE
           : g_ascii_strcasecmp(text, "odbc:") == 0 ? DSN_ODBC
                                                    : DSN_POSTGRES;
}

static void append_in_braces(GString *text, const char *value)
{
    for (const char *at = value; *at != '\0'; at++) {
        g_string_append_len(text, *at == '}' ? "}}" : at, *at == '}' ? 2 : 1);
    }
}

/* Adds braces only where they are needed, because not every driver understands them. */
static void end_odbc_value(Expansion *dsn)
{
    if (dsn->needs_braces) {
        g_autofree char *value = g_strndup(dsn->text->str + dsn->value_start, dsn->value_end - dsn->value_start);
        append_in_braces(g_string_append_c(g_string_truncate(dsn->text, dsn->value_start), '{'), value);
        g_string_append_c(dsn->text, '}');
        dsn->needs_braces = false;
    }
}

static DsnPlace odbc_place_after(DsnPlace place, char character)
{
    if (place == IN_ODBC_BRACES) {
        return character == '}' ? AFTER_ODBC_BRACE : place;
    }
    if (character == ';') {
        return IN_ODBC_KEYWORD;
    }
    switch (place) {
    case IN_ODBC_KEYWORD:
        return character == '=' ? BEFORE_ODBC_VALUE : place;
    case BEFORE_ODBC_VALUE:
        return character == '{' ? IN_ODBC_BRACES : g_ascii_isspace(character) ? place : IN_ODBC_VALUE;
    case AFTER_ODBC_BRACE:
        return character == '}' ? IN_ODBC_BRACES : IN_ODBC_KEYWORD;
    default:
        return place;
    }
}

static void add_odbc_syntax(Expansion *dsn, char character)
{
    if (character == ';') {
        end_odbc_value(dsn);
    }
    g_string_append_c(dsn->text, character);
    dsn->place = odbc_place_after(dsn->place, character);
    dsn->value_start = dsn->place == BEFORE_ODBC_VALUE ? dsn->text->len : dsn->value_start;
    dsn->value_end = g_ascii_isspace(character) ? dsn->value_end : dsn->text->len;
}

static void add_odbc_value(Expansion *dsn, const char *value)
{
    if (dsn->place == IN_ODBC_BRACES) {
        append_in_braces(dsn->text, value);
        return;
    }
    g_string_append(dsn->text, value);
    dsn->value_end = dsn->text->len;
    dsn->needs_braces |= strpbrk(value, ";{}= \t\r\n") != NULL;
    dsn->place = IN_ODBC_VALUE;
}

static DsnPlace place_after(const Expansion *dsn, char character)
{
    const bool is_space = g_ascii_isspace(character);

    switch (dsn->place) {
    case IN_KEYWORD:
        if (g_str_equal(dsn->text->str, "postgresql://") || g_str_equal(dsn->text->str, "postgres://")) {
            return IN_URI;
        }
        return character == '=' ? BEFORE_VALUE : IN_KEYWORD;
    case BEFORE_VALUE:
        if (character == '\'') {
            return IN_QUOTES;
        }
        return is_space ? BEFORE_VALUE : IN_BARE_VALUE;
    case IN_BARE_VALUE:
    case IN_ADDED_QUOTES:
        return is_space ? IN_KEYWORD : dsn->place;
    case IN_QUOTES:
        return character == '\'' ? IN_KEYWORD : IN_QUOTES;
    default:
        return dsn->place;
    }
}

/* Adds a character of the DSN itself, and keeps its meaning. */
static void add_syntax(Expansion *dsn, char character)
{
    if (dsn->kind == DSN_ODBC) {
        add_odbc_syntax(dsn, character);
        return;
    }
    if (dsn->escaped) {
        g_string_append_c(dsn->text, character);
        dsn->escaped = false;
        return;
    }
    if (dsn->place == IN_ADDED_QUOTES && g_ascii_isspace(character)) {
        g_string_append_c(dsn->text, '\'');
    } else if (dsn->place == IN_ADDED_QUOTES && character == '\'') {
        g_string_append_c(dsn->text, '\\');
    }
    g_string_append_c(dsn->text, character);
    dsn->place = place_after(dsn, character);
    dsn->escaped = character == '\\' && dsn->place != IN_KEYWORD && dsn->place != IN_URI && dsn->place != IN_PLAIN_TEXT;
    if (dsn->place == IN_KEYWORD && (dsn->kind = kind_of_prefix(dsn->text->str)) != DSN_POSTGRES) {
        dsn->place = dsn->kind == DSN_ODBC ? IN_ODBC_KEYWORD : IN_PLAIN_TEXT;
    }
}

static bool expects_keyword(const Expansion *dsn)
{
    if (dsn->place != IN_URI) {
        return dsn->place == IN_KEYWORD || dsn->place == IN_ODBC_KEYWORD || dsn->place == AFTER_ODBC_BRACE;
    }
    /* Before the path, a ? or & may belong to a password. */
    const char *path = strchr(strstr(dsn->text->str, "//") + strlen("//"), '/');
    const char *query = path != NULL ? strchr(path, '?') : NULL;
    return query != NULL && (query[1] == '\0' || g_str_has_suffix(query, "&"));
}

static void add_value(Expansion *dsn, const char *value)
{
    if (dsn->place == IN_PLAIN_TEXT || expects_keyword(dsn)) {
        for (const char *at = value; *at != '\0'; at++) {
            add_syntax(dsn, *at);
        }
        return;
    }
    if (dsn->kind == DSN_ODBC) {
        add_odbc_value(dsn, value);
        return;
    }
    if (dsn->place == IN_URI) {
        g_string_append_uri_escaped(dsn->text, value, NULL, FALSE);
        return;
    }
    if (dsn->place == BEFORE_VALUE) {
        g_string_append_c(dsn->text, '\'');
        dsn->place = IN_ADDED_QUOTES;
    }
    for (const char *at = value; *at != '\0'; at++) {
        if (*at == '\\' || *at == '\'' || (dsn->place == IN_BARE_VALUE && g_ascii_isspace(*at))) {
            g_string_append_c(dsn->text, '\\');
        }
        g_string_append_c(dsn->text, *at);
    }
}

/* Moves `*at` from the start of a ${NAME} to its end. */
static bool add_variable(Expansion *dsn, const char **at, GError **error)
{
    const char *start = *at + strlen("${");
    const size_t length = strspn(start, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");

    if (length == 0 || g_ascii_isdigit(start[0]) || start[length] != '}') {
        error_set(error, ERROR_CONFIG, "%s has a ${ that does not start a ${NAME}", dsn->subject);
        return error_hint(error, "a name has letters, digits and underscores; write $${ for a literal ${");
    }
    if (dsn->escaped) {
        error_set(error, ERROR_CONFIG, "the dsn has a backslash before a ${NAME}");
        return error_hint(error, "write \\\\ for a backslash, or $${ for a literal ${");
    }
    g_autofree char *name = g_strndup(start, length);
    const char *value = g_getenv(name);
    if (value == NULL) {
        error_set(error, ERROR_CONFIG, "%s needs the environment variable %s, which is not set", dsn->subject, name);
        return error_hint(error, "export %s before starting trailhub", name);
    }
    add_value(dsn, value);
    *at = start + length + 1;
    return true;
}

static bool expand(const char *text, Expansion *dsn, GError **error)
{
    for (const char *at = text; *at != '\0';) {
        if (strncmp(at, "$${", strlen("$${")) == 0) {
            add_syntax(dsn, '$');
            at += strlen("$$");
        } else if (strncmp(at, "${", strlen("${")) != 0) {
            add_syntax(dsn, *at++);
        } else if (!add_variable(dsn, &at, error)) {
            return false;
        }
    }
    return true;
}

static bool expand_dsn(const char *text, Expansion *dsn, GError **error)
{
    if (text == NULL) {
        error_set(error, ERROR_CONFIG, "no dsn is set here, but this command must connect to that database");
        return error_hint(error, "add one, as in dsn: host=HOST dbname=NAME");
    }
    if (!expand(text, dsn, error)) {
        return false;
    }
    if (dsn->place == IN_ADDED_QUOTES) {
        g_string_append_c(dsn->text, '\'');
    }
    end_odbc_value(dsn);
    /* libpq would connect to its default database, which nobody chose. */
    return dsn->text->len > 0 || error_set(error, ERROR_CONFIG, "the dsn is empty after its variables are filled in");
}

char *config_expand_variables(const char *text, const char *subject, GError **error)
{
    Expansion expansion = {.text = g_string_new(NULL), .subject = subject, .place = IN_PLAIN_TEXT};
    const bool expanded = expand(text, &expansion, error);

    return g_string_free(expansion.text, !expanded);
}

DsnKind config_dsn_kind(const char *text)
{
    g_autoptr(GString) expanded = g_string_new(NULL);
    Expansion expansion = {.text = expanded, .subject = "the dsn", .place = IN_KEYWORD};

    /* A variable that is not set matters only if it comes before the prefix. */
    expand_dsn(text, &expansion, NULL);
    return expansion.kind;
}

char *config_dsn_place(const Config *config, const ConfigDsn *dsn)
{
    return config->path != NULL ? g_strdup_printf("%s:%u", config->path, dsn->line)
                                : g_strdup("--dsn or $TRAILHUB_DSN");
}

char *config_expand_dsn_text(const char *text, const char *place, GError **error)
{
    Expansion expansion = {.text = g_string_new(NULL), .subject = "the dsn", .place = IN_KEYWORD};
    const bool expanded = expand_dsn(text, &expansion, error) || error_prefix(error, "%s: ", place);

    return g_string_free(expansion.text, !expanded);
}

char *config_expand_dsn(const Config *config, const ConfigDsn *dsn, GError **error)
{
    g_autofree char *place = config_dsn_place(config, dsn);

    return config_expand_dsn_text(dsn->text, place, error);
}
