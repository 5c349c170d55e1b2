#include "postgres/dsn.h"

#include <libpq-fe.h>

/* An unescaped @ or / in a URI's password turns the rest of it into a host, port or database, which libpq would
 * quote in its errors. */
static bool holds_stray_password(const char *text, const PQconninfoOption *option)
{
    if (option->val == NULL || option->val[0] == '\0') {
        return false;
    }
    if (strcmp(option->keyword, "port") == 0) {
        return option->val[strspn(option->val, "0123456789, ")] != '\0';
    }
    const bool is_place = strcmp(option->keyword, "host") == 0 || strcmp(option->keyword, "dbname") == 0;
    return is_place && g_str_has_prefix(text, "postgres") && strchr(option->val + 1, '@') != NULL &&
           strstr(text, option->val) != NULL;
}

static bool is_well_formed(const char *text)
{
    PQconninfoOption *options = PQconninfoParse(text, NULL);
    bool sound = options != NULL;

    for (const PQconninfoOption *option = options; sound && option->keyword != NULL; option++) {
        sound = !holds_stray_password(text, option);
    }
    PQconninfoFree(options);
    return sound;
}

Dsn *dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error)
{
    g_autoptr(Dsn) dsn = g_new(Dsn, 1);

    dsn->place = g_strdup_printf("%s:%u", config->path, configured->line);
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
    return g_steal_pointer(&dsn);
}

void dsn_free(Dsn *dsn)
{
    g_free(dsn->text);
    g_free(dsn->place);
    g_free(dsn);
}
