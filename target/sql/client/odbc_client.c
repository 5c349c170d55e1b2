/* The connection to a server through unixODBC. */
#include "base/clock.h"
#include "base/sqlstate.h"
#include "target/sql/client/odbc_string.h"
#include "target/sql/client/odbc_thread.h"
#include "target/sql/client/sql_connection.h"
#include "target/sql/client/sql_error.h"

enum {
    MAX_ARRAY_BYTES = 4 << 20,
    PING_INTERVAL_MS = 1000
};

static const OdbcWait WAIT_FOR_STATEMENT = {.after_cancel_ms = 100};
/* A commit cannot be cancelled, and whoever goes on next should find its result. */
static const OdbcWait WAIT_FOR_COMMIT = {.after_cancel_ms = 5000};
static const OdbcWait WAIT_FOR_PING = {.after_cancel_ms = 100, .timeout_ms = 30000};

typedef struct {
    SqlConnection base;
    OdbcThread *thread; /* both are NULL once a call has been given up */
    OdbcSession *session;
    int64_t answered_ms;
} OdbcConnection;

static OdbcConnection *odbc_connection(SqlConnection *connection)
{
    return (OdbcConnection *)connection;
}

static bool fail_as_lost(OdbcConnection *odbc, GError **error)
{
    odbc->base.is_aborted = odbc->base.in_transaction;
    return latch_is_cancelled(odbc->base.latch) ? sql_fail(&odbc->base, QUERY_CANCELED, error, "cancelled")
                                                : sql_fail(&odbc->base, CONNECTION_FAILURE, error, NO_ANSWER_MESSAGE);
}

static bool fail_with_reply(OdbcConnection *odbc, GError **error)
{
    const OdbcReply *reply = &odbc->session->reply;
    g_autofree char *message = sql_error_odbc_text(reply->failure);
    const SqlErrorMeaning meaning =
        sql_error_from_odbc(odbc->base.dialect->session, reply->number, reply->state, message);

    odbc->base.is_aborted = odbc->base.in_transaction && !sql_error_keeps_transaction(meaning.sqlstate);
    sql_fail(&odbc->base, meaning.sqlstate, error, "%s", message);
    return meaning.hint != NULL && error_hint(error, "%s", meaning.hint);
}

/* Fails only if the call does not end. */
static bool await(OdbcConnection *odbc, OdbcCall function, OdbcWait wait, GError **error)
{
    if (odbc->thread != NULL && !odbc_thread_call(odbc->thread, function, odbc->base.latch, wait)) {
        odbc->session = NULL;
        odbc_thread_stop(g_steal_pointer(&odbc->thread));
    }
    return odbc->session != NULL || fail_as_lost(odbc, error);
}

static bool call(OdbcConnection *odbc, OdbcCall function, OdbcWait wait, GError **error)
{
    if (!await(odbc, function, wait, error)) {
        return false;
    }
    odbc->answered_ms = odbc->session->reply.failure == NULL ? clock_ms() : 0;
    return odbc->session->reply.failure == NULL || fail_with_reply(odbc, error);
}

static OdbcRequest *start_request(OdbcConnection *odbc, const char *text, GError **error)
{
    if (odbc->session == NULL) {
        fail_as_lost(odbc, error);
        return NULL;
    }
    OdbcRequest *request = &odbc->session->request;
    odbc_request_clear(request);
    *request = (OdbcRequest){.text = g_strdup(text), .in_transaction = odbc->base.in_transaction};
    return request;
}

static bool visit_rows(OdbcConnection *odbc, const SqlReader *reader, GError **error)
{
    for (;;) {
        const GArray *values = odbc->session->request.rows->values;
        const bool has_more = odbc->session->reply.has_more_rows;
        bool ok = !has_more || latch_check(odbc->base.latch, error);
        for (size_t at = 0; ok && at < values->len; at += reader->column_count) {
            ok = reader->visit(reader->context, &g_array_index(values, SqlValue, at), error);
        }
        if (!ok && has_more) {
            await(odbc, odbc_session_close_cursor, WAIT_FOR_STATEMENT, NULL);
        }
        if (!ok || !has_more) {
            return ok;
        }
        if (!call(odbc, odbc_session_fetch, WAIT_FOR_STATEMENT, error)) {
            return false;
        }
    }
}

static bool run_arrays(OdbcConnection *odbc, const SqlStatement *statement, const SqlReader *reader, OdbcWait wait,
                       GError **error)
{
    const size_t max_bytes = MIN(odbc->base.max_statement_bytes / 2, MAX_ARRAY_BYTES);

    for (size_t done = 0; done < MAX(statement->runs, 1);) {
        OdbcRequest *request = latch_check(odbc->base.latch, error) ? start_request(odbc, statement->sql, error) : NULL;
        if (request == NULL) {
            return false;
        }
        /* Drivers do not agree on the results of a query with several runs. */
        request->parameters =
            odbc_parameters_new(statement, done, reader != NULL ? 0 : max_bytes, odbc->base.dialect->session);
        request->rows = reader != NULL ? odbc_rows_new(reader->bindings, reader->column_count) : NULL;
        done += odbc_parameters_runs(request->parameters);
        if (!call(odbc, odbc_session_execute, wait, error) || (reader != NULL && !visit_rows(odbc, reader, error))) {
            return false;
        }
    }
    odbc_request_clear(&odbc->session->request);
    return true;
}

static bool run(SqlConnection *connection, const SqlStatement *statement, const SqlReader *reader, int64_t *found,
                GError **error)
{
    OdbcConnection *odbc = odbc_connection(connection);

    if (!run_arrays(odbc, statement, reader, WAIT_FOR_STATEMENT, error)) {
        return false;
    }
    *found = statement->runs > 1 ? -1 : odbc->session->reply.found;
    return true;
}

static bool execute_once(SqlConnection *connection, const char *sql, GError **error)
{
    OdbcConnection *odbc = odbc_connection(connection);

    return start_request(odbc, sql, error) != NULL && call(odbc, odbc_session_execute_once, WAIT_FOR_STATEMENT, error);
}

/* The first statement begins the transaction. */
static bool begin(SqlConnection *connection G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool commit(SqlConnection *connection, GError **error)
{
    return call(odbc_connection(connection), odbc_session_commit, WAIT_FOR_COMMIT, error);
}

static bool roll_back(SqlConnection *connection, GError **error)
{
    return call(odbc_connection(connection), odbc_session_roll_back, WAIT_FOR_STATEMENT, error);
}

static bool check_alive(SqlConnection *connection, GError **error)
{
    OdbcConnection *odbc = odbc_connection(connection);

    return (odbc->session != NULL && clock_ms() < odbc->answered_ms + PING_INTERVAL_MS) ||
           run_arrays(odbc, SQL_PLAIN(connection->dialect->session->ping_sql), NULL, WAIT_FOR_PING, error);
}

static char *identity(SqlConnection *connection, GError **error)
{
    return sql_query_text(connection, connection->dialect->session->identity_sql, error);
}

static void disconnect(SqlConnection *connection)
{
    OdbcConnection *odbc = odbc_connection(connection);

    g_clear_pointer(&odbc->thread, odbc_thread_stop);
    g_free(odbc);
}

/* The dialect whose driver is named in `text`, or NULL. */
static const SessionDialect *guess_dialect(const char *text)
{
    for (const Dialect *const *dialect = ODBC_DIALECTS; text != NULL && *dialect != NULL; dialect++) {
        for (const char *const *word = (*dialect)->session->driver_words; *word != NULL; word++) {
            if (strcasestr(text, *word) != NULL) {
                return (*dialect)->session;
            }
        }
    }
    return NULL;
}

static bool fail_to_find_driver(const char *message, GError **error)
{
    const SessionDialect *named = guess_dialect(message);
    const char *last_hint = NULL;

    error_set(error, ERROR_PROBLEM, "the ODBC driver cannot be loaded: %s", message);
    for (const Dialect *const *dialect = ODBC_DIALECTS; *dialect != NULL; dialect++) {
        const char *hint = (*dialect)->session->driver_hint;
        if ((named == NULL || named == (*dialect)->session) && g_strcmp0(hint, last_hint) != 0) {
            error_hint(error, "for %s: %s", (*dialect)->product, hint);
            last_hint = hint;
        }
    }
    return error_hint(error, "/etc/odbcinst.ini lists the drivers that are installed");
}

/* No database has answered yet. So the number is looked up for the driver that has signed the message. */
static bool fail_to_connect(const OdbcString *string, const OdbcReply *reply, GError **error)
{
    g_autofree char *hidden = odbc_string_hide_secrets(string, reply->failure);
    g_autofree char *message = sql_error_odbc_text(hidden);
    g_autofree char *signature = g_strndup(reply->failure, strcspn(reply->failure, " "));
    const SessionDialect *signer = guess_dialect(signature);

    if (strcmp(reply->state, "IM002") == 0) {
        error_set(error, ERROR_PROBLEM, "the ODBC data source that the dsn names does not exist");
        return error_hint(error, "define it in /etc/odbc.ini, or write Driver={NAME} and its settings in place of DSN");
    }
    if (g_str_has_prefix(reply->state, "IM00") || strstr(reply->failure, "Can't open lib") != NULL) {
        return fail_to_find_driver(message, error);
    }
    const SqlErrorMeaning meaning = sql_error_from_odbc(signer, reply->number, reply->state, message);
    error_set(error, sqlstate_classify(meaning.sqlstate) == ERROR_RETRY ? ERROR_RETRY : ERROR_PROBLEM,
              "cannot connect: %s", message);
    return error_hint(error, "%s", meaning.hint != NULL ? meaning.hint : CONNECT_HINT);
}

static bool refuse_product(const char *product, GError **error)
{
    error_set(error, ERROR_CONFIG, "%s is not supported through ODBC", product);
    return error_hint(error, "odbc: is for MariaDB, MySQL and Oracle; write host=HOST dbname=NAME for PostgreSQL, and "
                             "sqlite:PATH for SQLite");
}

static bool log_in(OdbcConnection *odbc, const OdbcString *string, GError **error)
{
    OdbcSession *session = odbc->session;

    session->request.text = odbc_string_format(string);
    if (!await(odbc, odbc_session_connect, WAIT_FOR_PING, error)) {
        return false;
    }
    if (session->reply.failure != NULL) {
        return fail_to_connect(string, &session->reply, error);
    }
    odbc->base.dialect = session->dialect;
    return session->dialect != NULL ? sql_check_version(session->dialect, session->version, error)
                                    : refuse_product(session->product, error);
}

static SqlConnection *connect_server(const SqlDsn *dsn, SqlOpenMode mode G_GNUC_UNUSED, Latch *latch, GError **error)
{
    g_autoptr(OdbcString) string = odbc_string_parse(dsn->text, error);

    if (string == NULL) {
        return NULL;
    }
    OdbcConnection *odbc = g_new(OdbcConnection, 1);
    *odbc = (OdbcConnection){.base = {.client = &ODBC_CLIENT, .latch = latch}, .session = odbc_session_new()};
    odbc->thread = odbc_thread_start(odbc->session);
    if (!log_in(odbc, string, error)) {
        disconnect(&odbc->base);
        return NULL;
    }
    return &odbc->base;
}

const SqlClient ODBC_CLIENT = {
    .connect = connect_server,
    .disconnect = disconnect,
    .begin = begin,
    .commit = commit,
    .rollback = roll_back,
    .run = run,
    .execute_once = execute_once,
    .check_alive = check_alive,
    .identity = identity,
};
