/* A connection through SQLite's library or through ODBC, with the dialect of the database that answered. It is for one
 * thread. Its calls block, and fail with ERROR_RETRY soon after the latch is cancelled.
 *
 * Outside sql_begin() and its end, each statement commits by itself and leaves no lock or snapshot behind. An error's
 * code follows from `sqlstate`, by sqlstate_classify(), and its message is worded as base/error.h requires. */
#pragma once

#include "base/latch.h"
#include "target/sql/client/sql_dsn.h"
#include "target/sql/client/sql_value.h"
#include "target/sql/dialect/dialect.h"
#include "target/target_types.h"

typedef struct SqlClient SqlClient;

typedef struct {
    const SqlClient *client;
    const Dialect *dialect;
    Latch *latch;
    bool in_transaction;
    bool is_aborted;            /* a failure has made the database roll back; all fails until sql_rollback() */
    char sqlstate[6];           /* of the last failure, as PostgreSQL would give it */
    size_t max_parameters;      /* of one statement */
    size_t max_statement_bytes; /* with its values */
    GError *warning;            /* about the server's settings, or NULL */
} SqlConnection;

typedef enum {
    SQL_OPEN_TO_WRITE,   /* creates a SQLite file that is missing */
    SQL_OPEN_TO_INSPECT, /* creates and changes nothing; a SQLite file that is missing looks empty */
} SqlOpenMode;

/* Parameters are written as `?`. */
typedef struct {
    const char *sql;
    const SqlValue *values; /* `parameter_count` for each run */
    size_t parameter_count;
    const SqlBinding *bindings; /* one for each parameter; if NULL, the values' kinds decide, and a NULL is text */
    size_t runs;                /* more than 1 for an array of parameter sets; 0 means 1 */
} SqlStatement;

/* SQL_STATEMENT("... ? ... ?", sql_text(name), sql_integer(1)), and the same without parameters. */
#define SQL_STATEMENT(text, ...)                          \
    (&(SqlStatement){.sql = (text),                       \
                     .values = (SqlValue[]){__VA_ARGS__}, \
                     .parameter_count = sizeof((SqlValue[]){__VA_ARGS__}) / sizeof(SqlValue)})
#define SQL_PLAIN(text) (&(SqlStatement){.sql = (text)})

/* `row` lasts until it returns. It must not use the connection. */
typedef bool (*SqlRowVisitor)(void *context, const SqlValue *row, GError **error);

typedef struct {
    /* One for each column. SQLite ignores them, and gives each value as it is stored. */
    const SqlBinding *bindings;
    size_t column_count;
    SqlRowVisitor visit;
    void *context;
} SqlReader;

/* Sets the environment variables that ODBC drivers need. Call it before there are threads. */
void sql_set_driver_environment(void);

/* Also pins the session's settings. `latch` must outlive the connection. Fails with ERROR_CONFIG if the DSN
 * leads to a database that cannot be a target, from whatever host. */
SqlConnection *sql_connect(const SqlDsn *dsn, SqlOpenMode mode, Latch *latch, GError **error);
/* Rolls back what is not committed. */
void sql_disconnect(SqlConnection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlConnection, sql_disconnect)

/* On SQLite this takes the file's write lock. */
MUST_CHECK bool sql_begin(SqlConnection *connection, GError **error);
/* Durable once it returns. */
MUST_CHECK bool sql_commit(SqlConnection *connection, GError **error);
MUST_CHECK bool sql_rollback(SqlConnection *connection, GError **error);
MUST_CHECK bool sql_savepoint(SqlConnection *connection, SavepointAction action, GError **error);

/* Keeps a limited number of statements prepared, by their text. Unless `found` is NULL, sets it to the number of rows
 * that the statement has inserted or matched, even if it left them unchanged. That is -1 if it is unknown: ODBC drivers
 * do not count several runs reliably. After a failure, some of the runs may have taken effect. */
MUST_CHECK bool sql_execute(SqlConnection *connection, const SqlStatement *statement, int64_t *found, GError **error);
/* For DDL and settings: one statement, which is not prepared, and in which `?` has no meaning. Statements that were
 * prepared before it are prepared again. */
MUST_CHECK bool sql_execute_once(SqlConnection *connection, const char *sql, GError **error);
/* An ODBC driver may hold the whole result in memory, so ask for a large table in pages. */
MUST_CHECK bool sql_query(SqlConnection *connection, const SqlStatement *statement, const SqlReader *reader,
                          GError **error);
/* For a query of one integer. Leaves `*result` as it is if there is no row, or the value is NULL. */
MUST_CHECK bool sql_query_integer(SqlConnection *connection, const SqlStatement *statement, int64_t *result,
                                  GError **error);

/* Fails if the connection is lost, or SQLite's file has been deleted or replaced. */
MUST_CHECK bool sql_check_alive(SqlConnection *connection, GError **error);
/* A text that is equal for two connections if they lead to the same database. */
char *sql_database_identity(SqlConnection *connection, GError **error);

/* Sets `sqlstate`, and an error whose code follows from it. Returns false. */
bool sql_fail(SqlConnection *connection, const char *sqlstate, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
bool sql_failed_with(const SqlConnection *connection, const char *sqlstate);
