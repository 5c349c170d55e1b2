#include "postgres/dsn.h"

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

/* libpq quotes every value but the password in its errors, so none may have swallowed the password. */
static bool is_well_formed(const char *text)
{
    PQconninfoOption *options = PQconninfoParse(text, NULL);
    bool sound = options != NULL && !has_stray_at_sign(text);

    for (const PQconninfoOption *option = options; sound && option->keyword != NULL; option++) {
        const char *value = option->val != NULL && !g_str_has_suffix(option->keyword, "password") ? option->val : "";
        sound = strcasestr(value, "password=") == NULL &&
                (strcmp(option->keyword, "port") != 0 || value[strspn(value, "0123456789, ")] == '\0');
    }
    PQconninfoFree(options);
    return sound;
}

static bool lists_several_hosts(const char *text)
{
    PQconninfoOption *options = PQconninfoParse(text, NULL);
    bool lists = false;

    for (const PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++) {
        lists = lists ||
                (g_str_has_prefix(option->keyword, "host") && option->val != NULL && strchr(option->val, ',') != NULL);
    }
    PQconninfoFree(options);
    return lists;
}

Dsn *dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error)
{
    g_autoptr(Dsn) dsn = g_new(Dsn, 1);

    dsn->place = config_dsn_place(config, configured);
    dsn->text = config_expand_dsn(config, configured, error);
    if (dsn->text == NULL) {
        return NULL;
    }
    if (!is_well_formed(dsn->text)) {
        /* libpq's own message quotes the text. */
        error_set(error, ERROR_CONFIG, "%s: the dsn is not a PostgreSQL connection string", dsn->place);
        error_hint(error, "write `host=... port=5432 dbname=... user=...`, with a value that has spaces in single "
                          "quotes, or a postgresql:// URI with @ and / in a password percent-encoded");
        return NULL;
    }
    dsn->has_several_hosts = lists_several_hosts(dsn->text);
    return g_steal_pointer(&dsn);
}

void dsn_free(Dsn *dsn)
{
    g_free(dsn->text);
    g_free(dsn->place);
    g_free(dsn);
}
