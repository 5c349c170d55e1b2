#include "target/sql/client/odbc_session.h"

#include "target/sql/client/odbc_sockets.h"

#include <sqlext.h>

enum {
    LOGIN_TIMEOUT_S = 10,
    MESSAGE_BYTES = 1024,
    MAX_DIAGNOSTICS = 100
};

OdbcSession *odbc_session_new(void)
{
    OdbcSession *session = g_new0(OdbcSession, 1);

    g_mutex_init(&session->cancel_lock);
    return session;
}

void odbc_request_clear(OdbcRequest *request)
{
    g_clear_pointer(&request->text, g_free);
    g_clear_pointer(&request->parameters, odbc_parameters_free);
    g_clear_pointer(&request->rows, odbc_rows_free);
}

void odbc_session_close(OdbcSession *session)
{
    g_clear_pointer(&session->statements, statement_cache_free);
    if (session->is_connected) {
        /* Oracle commits when a session ends in order. */
        odbc_session_roll_back(session);
        SQLDisconnect(session->connection);
    }
    if (session->connection != NULL) {
        SQLFreeHandle(SQL_HANDLE_DBC, session->connection);
    }
    if (session->environment != NULL) {
        SQLFreeHandle(SQL_HANDLE_ENV, session->environment);
    }
}

void odbc_session_free(OdbcSession *session)
{
    odbc_request_clear(&session->request);
    g_free(session->reply.failure);
    g_mutex_clear(&session->cancel_lock);
    g_free(session);
}

/* Takes the first record that is not a warning, or else the first. Returns false. */
static bool fail(OdbcSession *session, SQLSMALLINT type, SQLHANDLE handle)
{
    OdbcReply *reply = &session->reply;
    OdbcReply record = {0};
    char message[MESSAGE_BYTES] = "";

    g_free(reply->failure);
    *reply = (OdbcReply){g_strdup("the ODBC driver failed without a message"), .state = "HY000"};
    for (int i = 1; i <= MAX_DIAGNOSTICS &&
                    SQL_SUCCEEDED(SQLGetDiagRec(type, handle, (SQLSMALLINT)i, (SQLCHAR *)record.state, &record.number,
                                                (SQLCHAR *)message, sizeof message, &(SQLSMALLINT){0}));
         i++) {
        const bool is_warning = g_str_has_prefix(record.state, "01");
        if (i == 1 || !is_warning) {
            g_free(reply->failure);
            *reply = record;
            reply->failure = g_strdup(message);
        }
        if (!is_warning) {
            break;
        }
    }
    return false;
}

static bool check_connection(OdbcSession *session, SQLRETURN status)
{
    return SQL_SUCCEEDED(status) || fail(session, SQL_HANDLE_DBC, session->connection);
}

/* SQL_NO_DATA is the result of an UPDATE or DELETE that finds no row. */
static bool check_statement(OdbcSession *session, SQLHSTMT handle, SQLRETURN status)
{
    return SQL_SUCCEEDED(status) || status == SQL_NO_DATA || fail(session, SQL_HANDLE_STMT, handle);
}

static void free_statement(void *handle)
{
    SQLFreeHandle(SQL_HANDLE_STMT, handle);
}

static void identify(OdbcSession *session)
{
    if (!check_connection(session, SQLGetInfo(session->connection, SQL_DBMS_NAME, session->product,
                                              sizeof session->product, &(SQLSMALLINT){0})) ||
        !check_connection(session, SQLGetInfo(session->connection, SQL_DBMS_VER, session->version,
                                              sizeof session->version, &(SQLSMALLINT){0}))) {
        return;
    }
    for (const Dialect *const *dialect = ODBC_DIALECTS; *dialect != NULL; dialect++) {
        if (g_ascii_strcasecmp((*dialect)->product, session->product) == 0) {
            session->dialect = *dialect;
            session->statements = statement_cache_new((*dialect)->session->max_prepared, free_statement);
        }
    }
}

void odbc_session_connect(OdbcSession *session)
{
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &session->environment)) ||
        !SQL_SUCCEEDED(SQLSetEnvAttr(session->environment, SQL_ATTR_ODBC_VERSION, GSIZE_TO_POINTER(SQL_OV_ODBC3), 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, session->environment, &session->connection))) {
        fail(session, SQL_HANDLE_ENV, session->environment);
        return;
    }
    SQLSetConnectAttr(session->connection, SQL_ATTR_LOGIN_TIMEOUT, GSIZE_TO_POINTER(LOGIN_TIMEOUT_S), 0);
    g_autoptr(GHashTable) sockets = odbc_sockets_list();
    /* Only the narrow calls are used. They pass UTF-8 on as it is, whatever the locale. */
    session->is_connected =
        check_connection(session, SQLDriverConnect(session->connection, NULL, (SQLCHAR *)session->request.text, SQL_NTS,
                                                   NULL, 0, NULL, SQL_DRIVER_NOPROMPT));
    if (!session->is_connected) {
        return;
    }
    odbc_sockets_keep_alive(sockets);
    if (check_connection(session, SQLSetConnectAttr(session->connection, SQL_ATTR_AUTOCOMMIT,
                                                    GSIZE_TO_POINTER(SQL_AUTOCOMMIT_ON), 0))) {
        identify(session);
    }
}

/* A failure may have ended the transaction, and the next statement must not go on as if it had not. */
void odbc_session_ping(OdbcSession *session)
{
    SQLHSTMT handle = NULL;

    if (session->dialect == NULL || session->is_lost) {
        return;
    }
    session->is_lost = !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, session->connection, &handle)) ||
                       !SQL_SUCCEEDED(SQLExecDirect(handle, (SQLCHAR *)session->dialect->session->ping_sql, SQL_NTS));
    if (handle != NULL) {
        free_statement(handle);
    }
}

void odbc_session_run(OdbcSession *session, OdbcCall call)
{
    g_clear_pointer(&session->reply.failure, g_free);
    if (session->is_lost) {
        session->reply = (OdbcReply){g_strdup("the connection was lost while it was not in use"), .state = "08S01"};
    } else {
        call(session);
    }
}

/* The change costs a round trip, so it is not made between two transactions that follow each other. */
static bool set_autocommit(OdbcSession *session)
{
    const bool is_off = session->request.in_transaction;
    void *value = GSIZE_TO_POINTER(is_off ? SQL_AUTOCOMMIT_OFF : SQL_AUTOCOMMIT_ON);

    if (is_off != session->is_autocommit_off &&
        !check_connection(session, SQLSetConnectAttr(session->connection, SQL_ATTR_AUTOCOMMIT, value, 0))) {
        /* MariaDB's driver reports a lost connection here as a lack of memory. */
        g_strlcpy(session->reply.state, "08S01", sizeof session->reply.state);
        return false;
    }
    session->is_autocommit_off = is_off;
    return true;
}

static void set_running(OdbcSession *session, SQLHSTMT handle)
{
    g_mutex_lock(&session->cancel_lock);
    session->running = handle;
    g_mutex_unlock(&session->cancel_lock);
}

void odbc_session_cancel(OdbcSession *session)
{
    g_mutex_lock(&session->cancel_lock);
    if (session->running != NULL) {
        SQLCancel(session->running);
    }
    g_mutex_unlock(&session->cancel_lock);
}

static SQLHSTMT new_statement(OdbcSession *session)
{
    SQLHSTMT handle = NULL;

    return check_connection(session, SQLAllocHandle(SQL_HANDLE_STMT, session->connection, &handle)) ? handle : NULL;
}

static SQLHSTMT prepare(OdbcSession *session)
{
    const char *sql = session->request.text;
    SQLHSTMT handle = statement_cache_find(session->statements, sql);

    if (handle != NULL || (handle = new_statement(session)) == NULL) {
        return handle;
    }
    if (!check_statement(session, handle, SQLPrepare(handle, (SQLCHAR *)sql, SQL_NTS))) {
        free_statement(handle);
        return NULL;
    }
    statement_cache_add(session->statements, sql, handle);
    return handle;
}

static bool execute_prepared(OdbcSession *session, SQLHSTMT handle)
{
    OdbcParameters *parameters = session->request.parameters;
    SQLLEN found = 0;

    if (!check_statement(session, handle, odbc_parameters_bind(parameters, handle))) {
        return false;
    }
    set_running(session, handle);
    const SQLRETURN status = SQLExecute(handle);
    set_running(session, NULL);
    if (status == SQL_SUCCESS_WITH_INFO && odbc_parameters_runs(parameters) > 1 &&
        odbc_parameters_have_failed(parameters)) {
        return fail(session, SQL_HANDLE_STMT, handle);
    }
    if (!check_statement(session, handle, status) ||
        (status != SQL_NO_DATA && !check_statement(session, handle, SQLRowCount(handle, &found)))) {
        return false;
    }
    session->reply.found = found;
    return true;
}

void odbc_session_execute(OdbcSession *session)
{
    SQLHSTMT handle = set_autocommit(session) ? prepare(session) : NULL;

    if (handle == NULL) {
        return;
    }
    if (!execute_prepared(session, handle)) {
        /* MariaDB's driver would start the next array at the run where this one has stopped. */
        statement_cache_remove(session->statements, session->request.text);
        return;
    }
    session->cursor = handle;
    if (session->request.rows != NULL) {
        odbc_session_fetch(session);
    } else {
        odbc_session_close_cursor(session);
    }
}

void odbc_session_fetch(OdbcSession *session)
{
    const SQLRETURN status = odbc_rows_fetch(session->request.rows, session->cursor);

    session->reply.has_more_rows = check_statement(session, session->cursor, status) && status != SQL_NO_DATA;
    if (!session->reply.has_more_rows) {
        odbc_session_close_cursor(session);
    }
}

void odbc_session_close_cursor(OdbcSession *session)
{
    SQLFreeStmt(g_steal_pointer(&session->cursor), SQL_CLOSE);
}

void odbc_session_execute_once(OdbcSession *session)
{
    /* A driver keeps the types of a prepared statement's columns, which DDL may change. */
    statement_cache_clear(session->statements);

    SQLHSTMT handle = set_autocommit(session) ? new_statement(session) : NULL;
    if (handle != NULL) {
        set_running(session, handle);
        const SQLRETURN status = SQLExecDirect(handle, (SQLCHAR *)session->request.text, SQL_NTS);
        set_running(session, NULL);
        check_statement(session, handle, status);
        free_statement(handle);
    }
}

static void end_transaction(OdbcSession *session, SQLSMALLINT outcome)
{
    if (session->is_autocommit_off) {
        check_connection(session, SQLEndTran(SQL_HANDLE_DBC, session->connection, outcome));
    }
}

void odbc_session_commit(OdbcSession *session)
{
    end_transaction(session, SQL_COMMIT);
}

void odbc_session_roll_back(OdbcSession *session)
{
    end_transaction(session, SQL_ROLLBACK);
}
