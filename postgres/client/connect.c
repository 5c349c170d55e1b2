/* Opens and closes a Database, and sets up its session. */
#include "postgres/client/database.h"

#include "postgres/client/quote.h"
#include "postgres/client/session_settings.sql.h"

enum {
    OLDEST_SERVER = 140000
};

static void ignore_notice(void *context G_GNUC_UNUSED, const PGresult *notice G_GNUC_UNUSED)
{
}

static bool refuse_pooled_source(GError **error)
{
    error_set(error, ERROR_PROBLEM, "a source cannot be read through a pooler such as PgBouncer");
    return error_hint(error, "point the dsn at PostgreSQL itself; only a target may be behind a pooler");
}

/* A pooler answers pings whether or not its server does. */
static bool pooler_lacks_server(const char *message)
{
    return g_regex_match_simple("pgbouncer cannot connect to server|server login has been failing|client_login_timeout|"
                                "query_wait_timeout|server conn crashed|the database system is",
                                message, 0, 0);
}

/* `options` replace those of the DSN, unless they are NULL. */
static PGconn *open_connection(const Dsn *dsn, ConnectMode mode, const char *options, GError **error)
{
    /* PgBouncer refuses this parameter, whatever its value. */
    static const char *const replication[] = {
        [CONNECT_SQL] = "false", [CONNECT_REPLICATION] = "database", [CONNECT_TARGET] = NULL};
    /* TCP sends no keepalives while data is unacknowledged, and capture always sends some. This timeout also limits a
     * cancel request. It is not used for a target, which does not read while it waits for a lock. */
    const char *unanswered_ms = mode != CONNECT_TARGET ? "30000" : NULL;
    /* The keywords before `dbname` are defaults that the DSN can override. */
    const char *const keywords[] = {"connect_timeout",
                                    "keepalives_idle",
                                    "keepalives_interval",
                                    "keepalives_count",
                                    "tcp_user_timeout",
                                    "target_session_attrs",
                                    "dbname",
                                    "replication",
                                    "client_encoding",
                                    "options",
                                    NULL};
    const char *const values[] = {"5",           "20",
                                  "5",           "4",
                                  unanswered_ms, dsn->has_several_hosts ? "primary" : NULL,
                                  dsn->text,     replication[mode],
                                  "UTF8",        options,
                                  NULL};

    /* libpq gives no SQLSTATE for a refused connection. If it is refused again while the server is up, retrying will
     * not help. */
    for (bool server_is_up = false;; server_is_up = true) {
        PGconn *connection = PQconnectdbParams(keywords, values, 1);
        if (PQstatus(connection) == CONNECTION_OK) {
            PQsetnonblocking(connection, 1);
            PQsetNoticeReceiver(connection, ignore_notice, NULL);
            return connection;
        }
        g_autofree char *message = connection_message(connection);
        const bool lacks_primary = strstr(PQerrorMessage(connection), "server is in hot standby mode") != NULL;
        PQfinish(connection);
        if (mode != CONNECT_TARGET && strstr(message, "unsupported startup parameter") != NULL) {
            refuse_pooled_source(error);
            return NULL;
        }
        const PGPing ping =
            lacks_primary || pooler_lacks_server(message) ? PQPING_REJECT : PQpingParams(keywords, values, 1);
        if (server_is_up || ping != PQPING_OK) {
            const bool is_permanent = ping == PQPING_OK || ping == PQPING_NO_ATTEMPT;
            error_set(error, is_permanent ? ERROR_PROBLEM : ERROR_RETRY, "cannot connect: %s", message);
            error_hint(error, CONNECT_HINT);
            return NULL;
        }
    }
}

bool database_pin(Database *database, const char *settings, GError **error)
{
    const bool is_pooled = database_is_pooled(database);
    /* Skips the settings that this version of PostgreSQL does not have. It uses SET, because Supabase lets its
     * administrator set session_replication_role only with that statement, and not with set_config(). */
    g_autofree char *sql = g_strdup_printf(
        "SET LOCAL search_path = ''; "
        "SELECT string_agg(format('SET %s%%I = %%s;', name, coalesce(quote_literal(value), 'DEFAULT')), '') "
        "FROM (%s\n) AS pinned(name, value) WHERE current_setting(name, true) IS NOT NULL",
        is_pooled ? "LOCAL " : "", settings);
    g_autoptr(PGresult) result = database_query(database, sql, NULL, error);

    /* Behind a pooler, this only tries them. One that the server refuses would make every later transaction fail. */
    if (result == NULL || !database_execute(database, PQgetvalue(result, 0, 0), NULL, error)) {
        return false;
    }
    if (!is_pooled) {
        return true;
    }
    g_autofree char *earlier = database->local_settings;
    database->local_settings = g_strconcat(earlier, PQgetvalue(result, 0, 0), NULL);
    return true;
}

static bool dsn_names_application(const Database *database)
{
    PQconninfoOption *options = PQconninfo(database->connection);
    bool names = false;

    for (const PQconninfoOption *option = options; option != NULL && option->keyword != NULL; option++) {
        names = names || (strcmp(option->keyword, "application_name") == 0 && option->val != NULL);
    }
    PQconninfoFree(options);
    return names;
}

/* The application name is not given on connecting, because PgBouncer would pass it on to the next client that has
 * none. */
static bool pin_settings(Database *database, ConnectMode mode, const char *who, GError **error)
{
    g_autoptr(GString) settings = g_string_new(SESSION_SETTINGS_SQL);

    /* A commit must be flushed before it can be decoded. It must not wait for a standby, because it would hold its
     * locks meanwhile. */
    if (mode != CONNECT_TARGET) {
        g_string_append(settings, ", ('synchronous_commit', 'local')");
    }
    if (!dsn_names_application(database)) {
        g_string_append(settings, ", ('application_name', 'trailhub ' || ");
        quote_literal(settings, who);
        g_string_append_c(settings, ')');
    }
    return database_pin(database, settings->str, error);
}

static bool check_version(const Database *database, GError **error)
{
    return PQserverVersion(database->connection) >= OLDEST_SERVER ||
           error_set(error, ERROR_PROBLEM, "the server is PostgreSQL %s, and trailhub needs 14 or later",
                     PQparameterStatus(database->connection, "server_version"));
}

static bool accept_pooler(Database *database, GError **error)
{
    g_autoptr(GError) failure = NULL;

    database->local_settings = g_strdup("");
    if (database_execute(database, "SELECT", NULL, &failure)) {
        return true;
    }
    if (strstr(failure->message, "statement pooling") == NULL) {
        return error_pass(error, &failure);
    }
    error_set(error, ERROR_PROBLEM, "the pooler does statement pooling, which allows no transactions");
    return error_hint(error, "set pool_mode to transaction or session for this database or user");
}

static bool read_pid(Database *database, GError **error)
{
    g_autoptr(PGresult) pid = database_query(database, "SELECT pg_catalog.pg_backend_pid()", NULL, error);

    database->pid = pid != NULL ? (int)result_integer(pid, 0, 0) : 0;
    return pid != NULL;
}

/* Connects again, with a setting that no other client has. If the session was started with it, then it was started for
 * this client. A pooler refuses the setting, ignores it, or makes it later with SET. */
static bool connect_to_own_session(Database *database, const Dsn *dsn, ConnectMode mode, GError **error)
{
    const Bigint token = bigint((uint64_t)g_random_int_range(INT32_MAX / 2, INT32_MAX));
    g_autofree char *options =
        g_strdup_printf("%s -c statement_timeout=%s", PQoptions(database->connection), token.text);
    /* A replication connection takes no parameters. */
    g_autofree char *sql = g_strdup_printf("SET LOCAL search_path = ''; SELECT FROM pg_settings "
                                           "WHERE name = 'statement_timeout' AND source = 'client' AND setting = '%s'",
                                           token.text);
    bool is_own = false;

    PQfinish(database->connection);
    database->connection = open_connection(dsn, mode, g_strchug(options), error);
    return database->connection != NULL && result_has_rows(database_query(database, sql, NULL, error), &is_own) &&
           (is_own ? read_pid(database, error) : refuse_pooled_source(error));
}

/* A pooler reports a process ID of its own, because cancel requests come to the pooler. So does a proxy that gives each
 * client a session of its own, such as Neon's. A target works behind both, so only a source must tell them apart. */
static bool detect_pooler(Database *database, const Dsn *dsn, ConnectMode mode, GError **error)
{
    if (!read_pid(database, error)) {
        return false;
    }
    if (database->pid == PQbackendPID(database->connection)) {
        return true;
    }
    return mode == CONNECT_TARGET ? accept_pooler(database, error) : connect_to_own_session(database, dsn, mode, error);
}

/* Managed services grant this privilege in their own ways, so the only test is to try. */
static bool become_replica(Database *database, GError **error)
{
    g_autoptr(PGresult) holds = database_query(database,
                                               "SELECT setting = 'replica' AND reset_val = setting FROM pg_settings "
                                               "WHERE name = 'session_replication_role'",
                                               NULL, error);
    g_autoptr(GError) failure = NULL;

    if (holds == NULL) {
        return false;
    }
    if (result_bool(holds, 0, 0)) {
        database->replica_role = REPLICA_BY_DEFAULT;
    } else if (database_pin(database, "VALUES ('session_replication_role', 'replica')", &failure)) {
        database->replica_role = REPLICA_PINNED;
    }
    if (failure != NULL && !database_failed_with(database, INSUFFICIENT_PRIVILEGE)) {
        return error_pass(error, &failure);
    }
    database->sqlstate[0] = '\0';
    return true;
}

Database *database_connect(const Dsn *dsn, ConnectMode mode, const char *who, Latch *latch, GError **error)
{
    g_autoptr(Database) database = g_new0(Database, 1);

    database->latch = latch;
    database->prepared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    database->connection = open_connection(dsn, mode, NULL, error);
    /* Nothing may be set before the check for a pooler, because the setting would reach the pooler's other clients. */
    if (database->connection == NULL || !check_version(database, error) || !detect_pooler(database, dsn, mode, error) ||
        !pin_settings(database, mode, who, error) || (mode == CONNECT_TARGET && !become_replica(database, error))) {
        error_prefix(error, "%s: ", dsn->place);
        return NULL;
    }
    return g_steal_pointer(&database);
}

void database_close(Database *database)
{
    /* A backend that waits for a lock does not notice that its client has gone. */
    if (PQtransactionStatus(database->connection) == PQTRANS_ACTIVE && PQisBusy(database->connection)) {
        char ignored[256];
        PGcancel *cancel = PQgetCancel(database->connection);
        PQcancel(cancel, ignored, sizeof ignored);
        PQfreeCancel(cancel);
    }
    PQfinish(database->connection);
    g_hash_table_unref(database->prepared);
    g_free(database->local_settings);
    g_free(database);
}
