/* The ODBC handles of one connection. Its calls block for as long as the driver does, so odbc_thread.h runs them. Each
 * takes its arguments from `request` and leaves its results in `reply`, and none touches memory of the caller. */
#pragma once

#include "target/sql/client/odbc_parameters.h"
#include "target/sql/client/odbc_rows.h"
#include "target/sql/client/statement_cache.h"

typedef struct {
    char *text; /* a statement, or the connection string */
    bool in_transaction;
    OdbcParameters *parameters;
    OdbcRows *rows; /* NULL unless it is a query */
} OdbcRequest;

typedef struct {
    char *failure; /* the driver's message, or NULL */
    char state[6];
    SQLINTEGER number;
    int64_t found;
    bool has_more_rows;
} OdbcReply;

typedef struct {
    OdbcRequest request;
    OdbcReply reply;
    char product[64];
    char version[64];
    const Dialect *dialect; /* NULL if the product has none */

    SQLHENV environment;
    SQLHDBC connection;
    bool is_connected;
    bool is_lost; /* a ping has failed */
    bool is_autocommit_off;
    StatementCache *statements;
    SQLHSTMT cursor;
    GMutex cancel_lock; /* guards `running` */
    SQLHSTMT running;
} OdbcSession;

OdbcSession *odbc_session_new(void);
/* Rolls back and disconnects. */
void odbc_session_close(OdbcSession *session);
void odbc_session_free(OdbcSession *session);
void odbc_request_clear(OdbcRequest *request);

typedef void (*OdbcCall)(OdbcSession *session);

/* Shows the server that the session is still wanted. It touches neither `request` nor `reply`. */
void odbc_session_ping(OdbcSession *session);
/* Runs one of the calls below, or fails it if a ping has failed. */
void odbc_session_run(OdbcSession *session, OdbcCall call);

void odbc_session_connect(OdbcSession *session);
/* For a query, it also fetches the first rows. While the reply `has_more_rows`, fetch them or close the cursor. */
void odbc_session_execute(OdbcSession *session);
void odbc_session_fetch(OdbcSession *session);
void odbc_session_close_cursor(OdbcSession *session);
void odbc_session_execute_once(OdbcSession *session);
void odbc_session_commit(OdbcSession *session);
void odbc_session_roll_back(OdbcSession *session);

/* From another thread: asks the server to end the statement that is running, if there is one. */
void odbc_session_cancel(OdbcSession *session);
