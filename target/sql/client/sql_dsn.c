#include "target/sql/client/sql_dsn.h"

#include "target/sql/client/odbc_string.h"

bool sql_dsn_is_meant(const ConfigDsn *configured)
{
    return config_dsn_kind(configured->text) != DSN_POSTGRES;
}

/* Other programs give these forms a meaning. Here they would create a file with a strange name. */
static bool check_path(const char *path, GError **error)
{
    if (path[0] == '\0') {
        error_set(error, ERROR_CONFIG, "the dsn has no path after sqlite:");
    } else if (g_ascii_strcasecmp(path, ":memory:") == 0 || g_ascii_strcasecmp(path, "memory:") == 0) {
        error_set(error, ERROR_CONFIG,
                  "a SQLite database in memory is not supported, because nothing else can read it");
    } else if (g_str_has_prefix(path, "//") || g_ascii_strncasecmp(path, "file:", strlen("file:")) == 0 ||
               strchr(path, '?') != NULL) {
        error_set(error, ERROR_CONFIG, "sqlite: takes a plain path, not a URI or options");
    } else if (g_str_has_prefix(path, "~/")) {
        error_set(error, ERROR_CONFIG, "a ~ in the path is not expanded");
    } else if (path[0] == '"' || path[0] == '\'') {
        error_set(error, ERROR_CONFIG, "the path after sqlite: must not be in quotes, even if it has spaces");
    } else if (g_str_has_suffix(path, "/")) {
        error_set(error, ERROR_CONFIG, "the path after sqlite: has no file name");
    } else {
        return true;
    }
    return error_hint(error, "write sqlite:till.db for a file beside the configuration, or sqlite:/srv/till.db");
}

static char *resolve_path(const Config *config, const char *written, GError **error)
{
    g_autofree char *path = g_strstrip(g_strdup(written));

    return check_path(path, error) ? g_canonicalize_filename(path, config->directory) : NULL;
}

static char *check_connection_string(const char *text, GError **error)
{
    g_autoptr(OdbcString) parsed = odbc_string_parse(text, error);

    return parsed != NULL ? g_strdup(text) : NULL;
}

SqlDsn *sql_dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error)
{
    g_autofree char *expanded = config_expand_dsn(config, configured, error);

    if (expanded == NULL) {
        return NULL;
    }
    g_autoptr(SqlDsn) dsn = g_new(SqlDsn, 1);
    const char *rest = strchr(expanded, ':') + 1;
    dsn->client = config_dsn_kind(configured->text) == DSN_SQLITE ? CLIENT_SQLITE : CLIENT_ODBC;
    dsn->place = config_dsn_place(config, configured);
    dsn->text = dsn->client == CLIENT_SQLITE ? resolve_path(config, rest, error) : check_connection_string(rest, error);
    if (dsn->text == NULL) {
        error_prefix(error, "%s: ", dsn->place);
        return NULL;
    }
    return g_steal_pointer(&dsn);
}

char *sql_dsn_server(const SqlDsn *dsn)
{
    static const char *const keywords[] = {"DSN", "Server", "ServerName", "Port", "Socket", "DBQ"};
    g_autoptr(OdbcString) parsed = dsn->client == CLIENT_ODBC ? odbc_string_parse(dsn->text, NULL) : NULL;
    GString *server = g_string_new(parsed == NULL ? dsn->text : "odbc");

    for (size_t i = 0; parsed != NULL && i < G_N_ELEMENTS(keywords); i++) {
        const char *value = odbc_string_value(parsed, keywords[i]);
        g_string_append_printf(server, ";%s", value != NULL ? value : "");
    }
    return g_string_free(server, FALSE);
}

void sql_dsn_free(SqlDsn *dsn)
{
    g_free(dsn->text);
    g_free(dsn->place);
    g_free(dsn);
}
