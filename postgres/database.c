#include "postgres/database.h"

#include "base/clock.h"
#include "postgres/settings.sql.h"

#include <poll.h>

enum {
    OLDEST_SERVER = 140000
};

static ErrorCode classify(const char *sqlstate)
{
    static const struct {
        const char *prefix;
        ErrorCode code;
    } classes[] = {
        {"08P01", ERROR_PROBLEM}, {"08", ERROR_RETRY},    {"40", ERROR_RETRY},    {"53400", ERROR_PROBLEM},
        {"53", ERROR_RETRY},      {"55006", ERROR_RETRY}, {"55P03", ERROR_RETRY}, {"57", ERROR_RETRY},
        {"22", ERROR_CONFLICT},   {"23", ERROR_CONFLICT},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (g_str_has_prefix(sqlstate, classes[i].prefix)) {
            return classes[i].code;
        }
    }
    return ERROR_PROBLEM;
}

static char *connection_message(const PGconn *connection)
{
    const char *message = PQerrorMessage(connection);
    return *message != '\0' ? g_strndup(message, strcspn(message, "\n")) : g_strdup("the server ended the connection");
}

bool database_fail(Database *database, const PGresult *result, GError **error)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);

    g_strlcpy(database->sqlstate, sqlstate != NULL ? sqlstate : "", sizeof database->sqlstate);
    if (sqlstate == NULL) {
        g_autofree char *message = connection_message(database->connection);
        return error_set(error, ERROR_RETRY, "%s", message);
    }
    return error_set(error, classify(sqlstate), "%s%s%.500s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY),
                     detail != NULL ? ": " : "", detail != NULL ? detail : "");
}

bool database_failed_with(const Database *database, const char *sqlstate)
{
    return strcmp(database->sqlstate, sqlstate) == 0;
}

bool database_check_idle(Database *database, GError **error)
{
    /* The first read may find only the server's farewell. */
    for (int i = 0; i < 2; i++) {
        if (PQconsumeInput(database->connection) != 1) {
            return database_fail(database, NULL, error);
        }
    }
    return true;
}

static bool await(Database *database, short events, GError **error)
{
    const int64_t timeout_ms = database->deadline_ms != 0 ? clock_until(database->deadline_ms) : WAIT_FOREVER;

    if (timeout_ms == 0) {
        return error_set(error, ERROR_RETRY, "the server did not answer in time");
    }
    return (PQsocket(database->connection) < 0 ||
            latch_wait_socket(database->latch, PQsocket(database->connection), events, timeout_ms, error)) &&
           (PQconsumeInput(database->connection) == 1 || database_fail(database, NULL, error));
}

bool database_receive(Database *database, GError **error)
{
    return await(database, POLLIN, error);
}

bool database_flush(Database *database, GError **error)
{
    for (int unsent = 0; (unsent = PQflush(database->connection)) != 0;) {
        if (unsent < 0) {
            return database_fail(database, NULL, error);
        }
        if (!await(database, POLLIN | POLLOUT, error)) {
            return false;
        }
        /* Has libpq parse, and so drop, the notices that it read. */
        (void)PQisBusy(database->connection);
    }
    return true;
}

bool database_next_result(Database *database, PGresult **result, GError **error)
{
    while (PQisBusy(database->connection)) {
        if (!database_receive(database, error)) {
            return false;
        }
    }
    *result = PQgetResult(database->connection);
    return true;
}

bool database_poll_copy(Database *database, char **data, int *length, GError **error)
{
    PQfreemem(g_steal_pointer(data));
    *length = PQgetCopyData(database->connection, data, 1);
    if (*length != 0) {
        return true;
    }
    if (!latch_check(database->latch, error)) {
        return false;
    }
    if (PQconsumeInput(database->connection) != 1) {
        return database_fail(database, NULL, error);
    }
    *length = PQgetCopyData(database->connection, data, 1);
    return true;
}

PGresult *database_finish(Database *database, GError **error)
{
    g_autoptr(PGresult) last = NULL;
    PGresult *next = NULL;

    if (!database_flush(database, error)) {
        return NULL;
    }
    do {
        /* An error that the server sent before it hung up says more than the hang-up does. */
        const bool has_failed = last != NULL && PQresultStatus(last) == PGRES_FATAL_ERROR;
        if (!database_next_result(database, &next, has_failed ? NULL : error)) {
            if (has_failed) {
                break;
            }
            return NULL;
        }
        if (next != NULL) {
            PQclear(has_failed ? next : last);
            last = has_failed ? last : next;
        }
    } while (next != NULL && PQresultStatus(last) != PGRES_COPY_IN && PQresultStatus(last) != PGRES_COPY_OUT &&
             PQresultStatus(last) != PGRES_COPY_BOTH);
    return PQresultStatus(last) != PGRES_FATAL_ERROR || database_fail(database, last, error) ? g_steal_pointer(&last)
                                                                                             : NULL;
}

PGresult *database_query(Database *database, const char *sql, const char *const *parameters, GError **error)
{
    const int sent = parameters == NULL
                         ? PQsendQuery(database->connection, sql)
                         : PQsendQueryParams(database->connection, sql, (int)g_strv_length((char **)parameters), NULL,
                                             parameters, NULL, NULL, 0);

    return sent == 1 || database_fail(database, NULL, error) ? database_finish(database, error) : NULL;
}

bool database_execute(Database *database, const char *sql, const char *const *parameters, GError **error)
{
    g_autoptr(PGresult) result = database_query(database, sql, parameters, error);
    return result != NULL;
}

char *result_bytes(const PGresult *result, int row, int column)
{
    size_t length = 0;
    unsigned char *bytes = PQunescapeBytea((const unsigned char *)PQgetvalue(result, row, column), &length);
    char *text = g_strndup((const char *)bytes, length);

    PQfreemem(bytes);
    return text;
}

uint64_t result_lsn(const PGresult *result, int row, int column)
{
    char *slash = NULL;
    const uint64_t high = g_ascii_strtoull(PQgetvalue(result, row, column), &slash, 16);

    return *slash == '/' ? high << 32 | g_ascii_strtoull(slash + 1, NULL, 16) : 0;
}

static void ignore_notice(void *context G_GNUC_UNUSED, const PGresult *notice G_GNUC_UNUSED)
{
}

static PGconn *open_connection(const Dsn *dsn, ConnectMode mode, const char *who, GError **error)
{
    g_autofree char *application = g_strconcat("trailhub ", who, NULL);
    /* What stands before `dbname` is a default that the DSN may override. */
    const char *const keywords[] = {"connect_timeout",  "keepalives_idle",  "keepalives_interval",
                                    "keepalives_count", "application_name", "dbname",
                                    "replication",      "client_encoding",  NULL};
    const char *const values[] = {
        "5", "20", "5", "4", application, dsn->text, mode == CONNECT_REPLICATION ? "database" : "false", "UTF8", NULL};

    /* libpq gives no SQLSTATE for a refusal. One that is repeated while the server is up will not pass by itself. */
    for (bool server_is_up = false;; server_is_up = true) {
        PGconn *connection = PQconnectdbParams(keywords, values, 1);
        if (PQstatus(connection) == CONNECTION_OK) {
            return connection;
        }
        g_autofree char *message = connection_message(connection);
        PQfinish(connection);
        const PGPing ping = PQpingParams(keywords, values, 1);
        if (server_is_up || ping != PQPING_OK) {
            const bool lasts = ping == PQPING_OK || ping == PQPING_NO_ATTEMPT;
            error_set(error, lasts ? ERROR_PROBLEM : ERROR_RETRY, "%s: cannot connect: %s", dsn->place, message);
            error_hint(error, "check that dsn, and that the server is running and lets this user in from here");
            return NULL;
        }
    }
}

static bool check_server(Database *database, const Dsn *dsn, GError **error)
{
    if (PQserverVersion(database->connection) < OLDEST_SERVER) {
        return error_set(error, ERROR_PROBLEM, "%s: the server is PostgreSQL %s, and trailhub needs 14 or later",
                         dsn->place, PQparameterStatus(database->connection, "server_version"));
    }
    /* A pooler makes up the process id. Ask before setting anything: the settings would reach its other clients. */
    g_autoptr(PGresult) pid = database_query(database, "SELECT pg_catalog.pg_backend_pid()", NULL, error);
    if (pid != NULL && result_integer(pid, 0, 0) != PQbackendPID(database->connection)) {
        error_set(error, ERROR_PROBLEM, "%s: connecting through a pooler such as PgBouncer is not supported yet",
                  dsn->place);
        return error_hint(error, "point the dsn at PostgreSQL itself");
    }
    return pid != NULL;
}

Database *database_connect(const Dsn *dsn, ConnectMode mode, const char *who, Latch *latch, GError **error)
{
    g_autoptr(Database) database = g_new0(Database, 1);

    database->latch = latch;
    database->connection = open_connection(dsn, mode, who, error);
    if (database->connection == NULL) {
        return NULL;
    }
    PQsetnonblocking(database->connection, 1);
    PQsetNoticeReceiver(database->connection, ignore_notice, NULL);
    return check_server(database, dsn, error) && database_execute(database, SETTINGS_SQL, NULL, error)
               ? g_steal_pointer(&database)
               : NULL;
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
    g_free(database);
}
