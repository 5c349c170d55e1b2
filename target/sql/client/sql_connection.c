#include "target/sql/client/sql_connection.h"

#include "base/text.h"
#include "target/sql/client/sql_error.h"

#define SAVEPOINT_NAME "trailhub_change"

enum {
    /* Upper limits for what a protocol adds to each value, and to a statement. */
    VALUE_OVERHEAD_BYTES = 12,
    STATEMENT_OVERHEAD_BYTES = 256
};

void sql_set_driver_environment(void)
{
    for (const Dialect *const *dialect = ODBC_DIALECTS; *dialect != NULL; dialect++) {
        for (const char *const *at = (*dialect)->session->environment; at != NULL && *at != NULL; at += 2) {
            g_setenv(at[0], at[1], TRUE);
        }
    }
}

bool sql_fail(SqlConnection *connection, const char *sqlstate, GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(message, g_strdup_vprintf);
    g_strlcpy(connection->sqlstate, sqlstate, sizeof connection->sqlstate);
    return sql_error_set(error, (SqlErrorMeaning){.sqlstate = sqlstate}, message);
}

bool sql_failed_with(const SqlConnection *connection, const char *sqlstate)
{
    return strcmp(connection->sqlstate, sqlstate) == 0;
}

static bool run_check(SqlConnection *connection, const SessionCheck *check, GError **error)
{
    GError **finding = check->is_warning ? &connection->warning : error;
    int64_t is_fine = 0;

    if (!sql_query_integer(connection, SQL_PLAIN(check->sql), &is_fine, error)) {
        return false;
    }
    if (is_fine != 0 || (check->is_warning && connection->warning != NULL)) {
        return true;
    }
    error_set(finding, ERROR_CONFIG, "%s", check->problem);
    error_hint(finding, "%s", check->hint);
    return check->is_warning;
}

static bool set_up_session(SqlConnection *connection, GError **error)
{
    const SessionDialect *session = connection->dialect->session;
    int64_t max_bytes = (int64_t)session->max_statement_bytes;

    connection->max_parameters = session->max_parameters;
    connection->max_statement_bytes = SIZE_MAX;
    for (const char *const *setting = session->settings; *setting != NULL; setting++) {
        if (!sql_execute_once(connection, *setting, error)) {
            return error_prefix(error, "cannot set up the session: ");
        }
    }
    for (const SessionCheck *check = session->checks; check != NULL && check->sql != NULL; check++) {
        if (!run_check(connection, check, error)) {
            return false;
        }
    }
    if (session->max_statement_sql != NULL &&
        !sql_query_integer(connection, SQL_PLAIN(session->max_statement_sql), &max_bytes, error)) {
        return false;
    }
    connection->max_statement_bytes = (size_t)max_bytes - STATEMENT_OVERHEAD_BYTES;
    return true;
}

SqlConnection *sql_connect(const SqlDsn *dsn, SqlOpenMode mode, Latch *latch, GError **error)
{
    const SqlClient *client = dsn->client == CLIENT_SQLITE ? &SQLITE_CLIENT : &ODBC_CLIENT;
    g_autoptr(SqlConnection) connection = client->connect(dsn, mode, latch, error);

    if (connection == NULL || !set_up_session(connection, error)) {
        error_prefix(error, "%s: ", dsn->place);
        return NULL;
    }
    return g_steal_pointer(&connection);
}

void sql_disconnect(SqlConnection *connection)
{
    g_clear_error(&connection->warning);
    connection->client->disconnect(connection);
}

/* Without this, the statements after an abort would commit as a transaction of their own. */
static bool check_usable(SqlConnection *connection, GError **error)
{
    if (!latch_check(connection->latch, error)) {
        return sql_fail(connection, QUERY_CANCELED, NULL, "cancelled");
    }
    return !connection->is_aborted ||
           sql_fail(connection, IN_FAILED_TRANSACTION, error, "%s has rolled back the whole transaction after an error",
                    connection->dialect->product);
}

bool sql_begin(SqlConnection *connection, GError **error)
{
    if (!check_usable(connection, error) || !connection->client->begin(connection, error)) {
        return false;
    }
    connection->in_transaction = true;
    return true;
}

bool sql_commit(SqlConnection *connection, GError **error)
{
    if (!check_usable(connection, error) || !connection->client->commit(connection, error)) {
        connection->is_aborted = connection->in_transaction;
        return false;
    }
    connection->in_transaction = false;
    return true;
}

bool sql_rollback(SqlConnection *connection, GError **error)
{
    connection->is_aborted = !connection->client->rollback(connection, error);
    connection->in_transaction = connection->is_aborted;
    return !connection->is_aborted;
}

bool sql_savepoint(SqlConnection *connection, SavepointAction action, GError **error)
{
    if (action == SAVEPOINT_SET) {
        return sql_execute(connection, SQL_PLAIN("SAVEPOINT " SAVEPOINT_NAME), NULL, error);
    }
    return (action != SAVEPOINT_ROLL_BACK ||
            sql_execute(connection, SQL_PLAIN("ROLLBACK TO SAVEPOINT " SAVEPOINT_NAME), NULL, error)) &&
           (!connection->dialect->session->releases_savepoints ||
            sql_execute(connection, SQL_PLAIN("RELEASE SAVEPOINT " SAVEPOINT_NAME), NULL, error));
}

size_t sql_values_bytes(const SqlValue *values, size_t count)
{
    size_t bytes = count * VALUE_OVERHEAD_BYTES;

    for (size_t i = 0; i < count; i++) {
        bytes += values[i].kind >= SQL_VALUE_TEXT ? values[i].length : 0;
    }
    return bytes;
}

/* A server closes the connection on a statement that is too large, which would look like a reason to try again. */
static bool check_size(SqlConnection *connection, const SqlStatement *statement, GError **error)
{
    const size_t count = statement->parameter_count;

    for (size_t run = 0; count > 0 && run < MAX(statement->runs, 1); run++) {
        const size_t bytes = sql_values_bytes(statement->values + run * count, count);
        if (bytes > connection->max_statement_bytes) {
            sql_fail(connection, PROGRAM_LIMIT_EXCEEDED, error,
                     "the values have %zu bytes, but %s takes only %zu in one statement", bytes,
                     connection->dialect->product, connection->max_statement_bytes);
            return error_hint(error, "%s", connection->dialect->session->max_statement_hint);
        }
    }
    return true;
}

bool sql_execute(SqlConnection *connection, const SqlStatement *statement, int64_t *found, GError **error)
{
    int64_t ignored = 0;

    return check_usable(connection, error) && check_size(connection, statement, error) &&
           connection->client->run(connection, statement, NULL, found != NULL ? found : &ignored, error);
}

bool sql_execute_once(SqlConnection *connection, const char *sql, GError **error)
{
    return check_usable(connection, error) && connection->client->execute_once(connection, sql, error);
}

bool sql_query(SqlConnection *connection, const SqlStatement *statement, const SqlReader *reader, GError **error)
{
    int64_t ignored = 0;

    return check_usable(connection, error) && check_size(connection, statement, error) &&
           connection->client->run(connection, statement, reader, &ignored, error);
}

static bool take_integer(void *result, const SqlValue *row, GError **error)
{
    if (row->kind == SQL_VALUE_INTEGER) {
        *(int64_t *)result = row->integer;
    }
    return row->kind <= SQL_VALUE_INTEGER ||
           error_set(error, ERROR_PROBLEM, "the target returned another value where an integer was expected");
}

bool sql_query_integer(SqlConnection *connection, const SqlStatement *statement, int64_t *result, GError **error)
{
    return sql_query(connection, statement, &(SqlReader){&(SqlBinding){BIND_INTEGER}, 1, take_integer, result}, error);
}

static bool take_text(void *result, const SqlValue *row, GError **error G_GNUC_UNUSED)
{
    if (row->kind == SQL_VALUE_TEXT) {
        g_string_append_len(result, row->bytes, row->length);
    }
    return true;
}

char *sql_query_text(SqlConnection *connection, const char *sql, GError **error)
{
    GString *text = g_string_new(NULL);
    const bool ok =
        sql_query(connection, SQL_PLAIN(sql), &(SqlReader){&(SqlBinding){BIND_TEXT}, 1, take_text, text}, error);

    return g_string_free(text, !ok);
}

bool sql_check_alive(SqlConnection *connection, GError **error)
{
    return check_usable(connection, error) && connection->client->check_alive(connection, error);
}

char *sql_database_identity(SqlConnection *connection, GError **error)
{
    return connection->client->identity(connection, error);
}
