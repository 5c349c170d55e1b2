#include "postgres/client/dsn.h"

#include <libpq-fe.h>

/* An unescaped @ or / in a URI's password turns the rest of it into a host, port or database. */
static bool has_stray_at_sign(const char *text)
{
    if (!g_str_has_prefix(text, "postgres://") && !g_str_has_prefix(text, "postgresql://")) {
        return false;
    }
    const char *authority = strstr(text, "//") + 2;
    const char *after_user = authority + strcspn(authority, "@/");
    return *after_user != '\0' && memchr(after_user + 1, '@', strcspn(after_user + 1, "=")) != NULL;
}

/* Also sets `has_several_hosts`. libpq's errors quote every value except the password. So a DSN is refused if the
 * password has become a part of another value. */
static bool check_options(Dsn *dsn)
{
    PQconninfoOption *options = PQconninfoParse(dsn->text, NULL);
    bool ok = options != NULL && !has_stray_at_sign(dsn->text);

    for (const PQconninfoOption *option = options; ok && option->keyword != NULL; option++) {
        const char *value = option->val != NULL && !g_str_has_suffix(option->keyword, "password") ? option->val : "";
        ok = strcasestr(value, "password=") == NULL &&
             (strcmp(option->keyword, "port") != 0 || value[strspn(value, "0123456789, ")] == '\0');
        dsn->has_several_hosts |= g_str_has_prefix(option->keyword, "host") && strchr(value, ',') != NULL;
    }
    PQconninfoFree(options);
    return ok;
}

Dsn *dsn_from_text(const char *text, const char *place, GError **error)
{
    g_autoptr(Dsn) dsn = g_new0(Dsn, 1);

    if (config_dsn_kind(text) != DSN_POSTGRES) {
        error_set(error, ERROR_CONFIG, "%s: a source must be PostgreSQL; sqlite: and odbc: are only for spokes", place);
        error_hint(error, "write `host=... dbname=...`; for Oracle as a source, that is an empty database into which a "
                          "`feed:` is copied");
        return NULL;
    }
    dsn->place = g_strdup(place);
    dsn->text = config_expand_dsn_text(text, place, error);
    if (dsn->text == NULL) {
        return NULL;
    }
    if (!check_options(dsn)) {
        /* libpq's own message quotes the text. */
        error_set(error, ERROR_CONFIG, "%s: the dsn is not a PostgreSQL connection string", dsn->place);
        error_hint(error, "write `host=... port=5432 dbname=... user=...`, with a value that has spaces in single "
                          "quotes, or a postgresql:// URI with @ and / in a password percent-encoded");
        error_hint(error, "for a spoke on another database, write sqlite:PATH, or "
                          "odbc:Driver={MariaDB Unicode};Server=HOST;Database=NAME;User=NAME");
        return NULL;
    }
    return g_steal_pointer(&dsn);
}

Dsn *dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error)
{
    g_autofree char *place = config_dsn_place(config, configured);

    return dsn_from_text(configured->text, place, error);
}

/* libpq marks passwords as secret, but not the SCRAM keys that can replace one. */
static bool is_secret(const PQconninfoOption *option)
{
    return option->dispchar[0] == '*' || g_str_has_prefix(option->keyword, "scram_");
}

static void append_value(GString *text, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);
    const char *quote = value[0] == '\0' || strpbrk(value, " \t\n\v\f\r'\\") != NULL ? "'" : "";

    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "'", "\\'", 0);
    g_string_append_printf(text, "%s%s%s", quote, escaped->str, quote);
}

char *dsn_without_secrets(const Dsn *dsn, const char *prefix, GPtrArray *variables)
{
    PQconninfoOption *options = PQconninfoParse(dsn->text, NULL);
    GString *text = g_string_new(NULL);

    for (const PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++) {
        if (option->val == NULL) {
            continue;
        }
        g_string_append_printf(text, "%s%s=", text->len > 0 ? " " : "", option->keyword);
        if (is_secret(option) && option->val[0] != '\0') {
            g_autofree char *keyword = g_ascii_strup(option->keyword, -1);
            g_ptr_array_add(variables, g_strconcat(prefix, keyword, NULL));
            g_string_append_printf(text, "${%s%s}", prefix, keyword);
        } else {
            g_autoptr(GString) literal = g_string_new(option->val);
            g_string_replace(literal, "${", "$${", 0);
            append_value(text, literal->str);
        }
    }
    PQconninfoFree(options);
    /* An empty DSN is not allowed. `postgresql://` means all defaults. */
    return g_string_free(text->len > 0 ? text : g_string_append(text, "postgresql://"), FALSE);
}

static bool is_list_of_hosts(const PQconninfoOption *option)
{
    return option->val != NULL && (g_str_has_prefix(option->keyword, "host") || strcmp(option->keyword, "port") == 0);
}

static Dsn *dsn_for_host(const PQconninfoOption *options, guint index)
{
    GString *text = g_string_new(NULL);
    GString *place = g_string_new(NULL);

    for (const PQconninfoOption *option = options; option->keyword != NULL; option++) {
        g_auto(GStrv) items = is_list_of_hosts(option) ? g_strsplit(option->val, ",", 0) : NULL;
        const guint count = items != NULL ? g_strv_length(items) : 0;
        /* A single port serves for all hosts. */
        const char *value = count > 0 ? items[MIN(index, count - 1)] : option->val;

        if (count > 0 && value[0] != '\0') {
            g_string_append_printf(place, "%s%s", place->len > 0 ? ":" : "", value);
        }
        if (value != NULL) {
            g_string_append_printf(text, "%s=", option->keyword);
            append_value(text, value);
            g_string_append_c(text, ' ');
        }
    }
    g_string_append(text, "target_session_attrs=any");
    return g_memdup2(&(Dsn){.text = g_string_free(text, FALSE), .place = g_string_free(place, FALSE)}, sizeof(Dsn));
}

GPtrArray *dsn_split_hosts(const Dsn *dsn)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func((GDestroyNotify)dsn_free);
    PQconninfoOption *options = dsn->has_several_hosts ? PQconninfoParse(dsn->text, NULL) : NULL;

    for (const PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++) {
        g_auto(GStrv) items = is_list_of_hosts(option) ? g_strsplit(option->val, ",", 0) : NULL;
        while (items != NULL && hosts->len < g_strv_length(items)) {
            g_ptr_array_add(hosts, dsn_for_host(options, hosts->len));
        }
    }
    PQconninfoFree(options);
    return hosts;
}

void dsn_free(Dsn *dsn)
{
    g_free(dsn->text);
    g_free(dsn->place);
    g_free(dsn);
}
