/* A connection through SQLite's library or through ODBC, with the dialect of the database that answered. It is for one
 * thread. Its calls block, and fail with ERROR_RETRY soon after the latch is cancelled.
 *
 * Outside sql_begin() and its end, each statement commits by itself and leaves no lock or snapshot behind. An error's
 * code follows from `sqlstate`, by sqlstate_classify(), and its message is worded as base/error.h requires. */
#pragma once

#include "target/sql/client/sql_client.h"
#include "target/target_types.h"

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
/* For a query of one text. It is empty if there is no row. */
char *sql_query_text(SqlConnection *connection, const char *sql, GError **error);
/* About how many bytes it takes to send the values of one run. */
size_t sql_values_bytes(const SqlValue *values, size_t count);

/* Fails if the connection is lost, or SQLite's file has been deleted or replaced. */
MUST_CHECK bool sql_check_alive(SqlConnection *connection, GError **error);
/* A text that is equal for two connections if they lead to the same database. */
char *sql_database_identity(SqlConnection *connection, GError **error);

/* Sets `sqlstate`, and an error whose code follows from it. Returns false. */
bool sql_fail(SqlConnection *connection, const char *sqlstate, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
bool sql_failed_with(const SqlConnection *connection, const char *sqlstate);
