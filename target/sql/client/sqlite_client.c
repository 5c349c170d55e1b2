/* The connection to a SQLite file. It is in WAL mode, so the application's readers and this writer do not block each
 * other. */
#include "base/clock.h"
#include "base/text.h"
#include "target/sql/client/sql_connection.h"
#include "target/sql/client/sql_error.h"
#include "target/sql/client/sqlite_file.h"
#include "target/sql/client/statement_cache.h"

#include <sqlite3.h>

enum {
    LOCK_TIMEOUT_MS = 30000,
    LOCK_POLL_MS = 5,
    STEPS_BETWEEN_LATCH_CHECKS = 10000,
    PRIMARY_CODE_MASK = 0xff,
    /* SQLite starts its write-ahead log again only at a moment when no reader needs it. Readers that overlap never
     * leave such a moment, unless the writer waits for them. It waits briefly from the first size on. From the second
     * size on it does not write until they have ended. */
    LARGE_WAL_BYTES = 64 << 20,
    MAX_WAL_BYTES = 256 << 20,
    READER_WAIT_MS = 1000,
    READER_WAIT_INTERVAL_MS = 10000,
};

typedef struct {
    SqlConnection base;
    sqlite3 *database;
    StatementCache *statements;
    char *path;
    char *wal_path; /* NULL if the connection only inspects */
    SqliteFileStatus file;
    SqliteFileStatus wal;
    int64_t lock_timeout_ms;
    int64_t lock_deadline_ms;
    int64_t next_reader_wait_ms;
} SqliteConnection;

static SqliteConnection *sqlite_connection(SqlConnection *connection)
{
    return (SqliteConnection *)connection;
}

static bool fail(SqliteConnection *sqlite, GError **error)
{
    const int code = sqlite3_extended_errcode(sqlite->database);
    const char *message = sqlite3_errmsg(sqlite->database);
    const NativeError *row = sql_error_find(&SQLITE_SESSION, code, message);

    sqlite->base.is_aborted = sqlite->base.in_transaction && sqlite3_get_autocommit(sqlite->database) != 0;
    if (latch_is_cancelled(sqlite->base.latch)) {
        return sql_fail(&sqlite->base, QUERY_CANCELED, error, "cancelled");
    }
    row = row != NULL ? row : sql_error_find(&SQLITE_SESSION, code & PRIMARY_CODE_MASK, message);
    sql_fail(&sqlite->base, row != NULL ? row->sqlstate : INTERNAL_ERROR, error, "%s", message);
    return row != NULL && row->hint != NULL && error_hint(error, "%s", row->hint);
}

/* Does not sleep on the latch, which would use up a wake-up that is meant for the caller's own loop. */
static int wait_for_lock(void *context, int earlier_calls)
{
    SqliteConnection *sqlite = context;

    if (earlier_calls == 0) {
        sqlite->lock_deadline_ms = clock_ms() + sqlite->lock_timeout_ms;
    }
    g_usleep((gulong)MIN(earlier_calls + 1, LOCK_POLL_MS) * 1000);
    return !latch_is_cancelled(sqlite->base.latch) && clock_ms() < sqlite->lock_deadline_ms;
}

static int is_cancelled(void *latch)
{
    return latch_is_cancelled(latch);
}

/* The SQL function trailhub_collation(table, column). No pragma shows a column's collation. */
static void column_collation(sqlite3_context *call, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    const char *table = (const char *)sqlite3_value_text(arguments[0]);
    const char *column = (const char *)sqlite3_value_text(arguments[1]);
    const char *collation = NULL;

    if (table != NULL && column != NULL &&
        sqlite3_table_column_metadata(sqlite3_context_db_handle(call), "main", table, column, NULL, &collation, NULL,
                                      NULL, NULL) == SQLITE_OK) {
        sqlite3_result_text(call, g_strdup(collation), -1, g_free);
    }
}

static void free_statement(void *statement)
{
    sqlite3_finalize(statement);
}

static int bind_value(sqlite3_stmt *prepared, int number, const SqlValue *value)
{
    switch (value->kind) {
    case SQL_VALUE_INTEGER:
        return sqlite3_bind_int64(prepared, number, value->integer);
    case SQL_VALUE_REAL:
        return sqlite3_bind_double(prepared, number, value->real);
    case SQL_VALUE_TEXT:
        return sqlite3_bind_text64(prepared, number, value->bytes, value->length, SQLITE_STATIC, SQLITE_UTF8);
    case SQL_VALUE_BYTES:
        return sqlite3_bind_blob64(prepared, number, value->bytes, value->length, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(prepared, number);
    }
}

static SqlValue column_value(sqlite3_stmt *prepared, int column)
{
    const int type = sqlite3_column_type(prepared, column);

    if (type == SQLITE_INTEGER) {
        return sql_integer(sqlite3_column_int64(prepared, column));
    }
    if (type == SQLITE_FLOAT) {
        return (SqlValue){SQL_VALUE_REAL, .real = sqlite3_column_double(prepared, column)};
    }
    if (type == SQLITE_NULL) {
        return (SqlValue){0};
    }
    const void *bytes =
        type == SQLITE_TEXT ? sqlite3_column_text(prepared, column) : sqlite3_column_blob(prepared, column);
    SqlValue value = sql_bytes(bytes, (size_t)sqlite3_column_bytes(prepared, column));
    value.kind = type == SQLITE_TEXT ? SQL_VALUE_TEXT : SQL_VALUE_BYTES;
    return value;
}

static bool run_once(SqliteConnection *sqlite, sqlite3_stmt *prepared, const SqlReader *reader, GError **error)
{
    g_autofree SqlValue *row = reader != NULL ? g_new(SqlValue, reader->column_count) : NULL;
    int status = SQLITE_OK;

    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
        for (size_t i = 0; row != NULL && i < reader->column_count; i++) {
            row[i] = column_value(prepared, (int)i);
        }
        if (reader != NULL && !reader->visit(reader->context, row, error)) {
            return false;
        }
    }
    return status == SQLITE_DONE || fail(sqlite, error);
}

static bool run(SqlConnection *connection, const SqlStatement *statement, const SqlReader *reader, int64_t *found,
                GError **error)
{
    SqliteConnection *sqlite = sqlite_connection(connection);
    sqlite3_stmt *prepared = statement_cache_find(sqlite->statements, statement->sql);
    const size_t count = statement->parameter_count;
    bool ok = true;

    if (prepared == NULL) {
        if (sqlite3_prepare_v3(sqlite->database, statement->sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL) !=
            SQLITE_OK) {
            return fail(sqlite, error);
        }
        statement_cache_add(sqlite->statements, statement->sql, prepared);
    }
    *found = 0;
    for (size_t at = 0; ok && at < MAX(statement->runs, 1); at++) {
        for (size_t i = 0; ok && i < count; i++) {
            ok = bind_value(prepared, (int)i + 1, &statement->values[at * count + i]) == SQLITE_OK ||
                 fail(sqlite, error);
        }
        ok = ok && run_once(sqlite, prepared, reader, error);
        *found += sqlite3_changes64(sqlite->database);
        sqlite3_reset(prepared);
    }
    sqlite3_clear_bindings(prepared);
    return ok;
}

static bool run_plain(SqlConnection *connection, const char *sql, GError **error)
{
    int64_t ignored = 0;

    return run(connection, SQL_PLAIN(sql), NULL, &ignored, error);
}

/* SQLite itself prepares a statement again after DDL. */
static bool execute_once(SqlConnection *connection, const char *sql, GError **error)
{
    SqliteConnection *sqlite = sqlite_connection(connection);

    return sqlite3_exec(sqlite->database, sql, NULL, NULL, NULL) == SQLITE_OK || fail(sqlite, error);
}

/* Moves the write-ahead log into the database, and empties it. */
static int checkpoint(SqliteConnection *sqlite, int64_t timeout_ms)
{
    sqlite->lock_timeout_ms = timeout_ms;
    const int status = sqlite3_wal_checkpoint_v2(sqlite->database, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite->lock_timeout_ms = LOCK_TIMEOUT_MS;
    return status;
}

/* The path of a file that is no longer the one that the connection has open, or NULL. */
static const char *find_replaced_file(SqliteConnection *sqlite)
{
    if (sqlite->wal_path == NULL) {
        return NULL;
    }
    const SqliteFileStatus file = sqlite_file_status(sqlite->path);
    const SqliteFileStatus wal = sqlite_file_status(sqlite->wal_path);

    sqlite->wal.bytes = wal.bytes;
    return !sqlite_file_is_same(&file, &sqlite->file) ? sqlite->path
           : !sqlite_file_is_same(&wal, &sqlite->wal) ? sqlite->wal_path
                                                      : NULL;
}

static bool check_alive(SqlConnection *connection, GError **error)
{
    const char *replaced = find_replaced_file(sqlite_connection(connection));

    return replaced == NULL ||
           sql_fail(connection, CONNECTION_FAILURE, error, "%s was deleted, moved or replaced", replaced);
}

static bool limit_wal(SqliteConnection *sqlite, GError **error)
{
    const bool is_at_limit = sqlite->wal.bytes >= MAX_WAL_BYTES;

    if (!is_at_limit && (sqlite->wal.bytes < LARGE_WAL_BYTES || clock_ms() < sqlite->next_reader_wait_ms)) {
        return true;
    }
    const int status = checkpoint(sqlite, is_at_limit ? READER_WAIT_INTERVAL_MS : READER_WAIT_MS);
    if ((status & PRIMARY_CODE_MASK) != SQLITE_BUSY || latch_is_cancelled(sqlite->base.latch)) {
        return status == SQLITE_OK || fail(sqlite, error);
    }
    if (!is_at_limit) {
        sqlite->next_reader_wait_ms = clock_ms() + READER_WAIT_INTERVAL_MS;
        return true;
    }
    g_autofree char *size = text_size(sqlite->wal.bytes);
    sql_fail(&sqlite->base, OBJECT_IN_USE, error,
             "%s has grown to %s, and an open transaction keeps it from being emptied", sqlite->wal_path, size);
    return error_hint(error, "end the application's long transaction on this file; the spoke then goes on by itself");
}

static bool begin(SqlConnection *connection, GError **error)
{
    return check_alive(connection, error) && limit_wal(sqlite_connection(connection), error) &&
           run_plain(connection, "BEGIN IMMEDIATE", error);
}

/* A commit into a file that is gone must not be acknowledged. */
static bool commit(SqlConnection *connection, GError **error)
{
    return check_alive(connection, error) && run_plain(connection, "COMMIT", error);
}

static bool roll_back(SqlConnection *connection, GError **error)
{
    return sqlite3_get_autocommit(sqlite_connection(connection)->database) != 0 ||
           run_plain(connection, "ROLLBACK", error);
}

static void disconnect(SqlConnection *connection)
{
    SqliteConnection *sqlite = sqlite_connection(connection);

    /* SQLite would leave the log as it is. The moved file would lack its last commits, and they would damage another
     * database that is put in its place. */
    if (find_replaced_file(sqlite) != NULL && roll_back(connection, NULL)) {
        checkpoint(sqlite, READER_WAIT_MS);
        sqlite_file_remove_orphaned_log(sqlite->path, sqlite->wal_path, &sqlite->wal);
    }
    statement_cache_free(sqlite->statements);
    sqlite3_close(sqlite->database);
    g_free(sqlite->wal_path);
    g_free(sqlite->path);
    g_free(sqlite);
}

static bool open_database(SqliteConnection *sqlite, SqlOpenMode mode, GError **error)
{
    const int flags = mode == SQL_OPEN_TO_WRITE ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;

    sqlite->file = sqlite_file_status(sqlite->path);
    if (sqlite3_open_v2(mode == SQL_OPEN_TO_INSPECT && sqlite->file.inode == 0 ? ":memory:" : sqlite->path,
                        &sqlite->database, flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE, NULL) != SQLITE_OK) {
        return fail(sqlite, error);
    }
    sqlite3_busy_handler(sqlite->database, wait_for_lock, sqlite);
    sqlite3_progress_handler(sqlite->database, STEPS_BETWEEN_LATCH_CHECKS, is_cancelled, sqlite->base.latch);
    /* Otherwise the quoted name of a column that is missing would be taken for a string. */
    sqlite3_db_config(sqlite->database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(sqlite->database, SQLITE_DBCONFIG_DQS_DDL, 0, NULL);
    sqlite3_create_function(sqlite->database, "trailhub_collation", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL,
                            column_collation, NULL, NULL);
    return true;
}

static bool read_schema(SqliteConnection *sqlite, GError **error)
{
    return execute_once(&sqlite->base, "SELECT 1 FROM sqlite_schema LIMIT 1", error);
}

static bool enter_wal_mode(SqliteConnection *sqlite, GError **error)
{
    g_autofree char *mode = NULL;
    g_autoptr(GError) failure = NULL;

    /* If two connections change the mode at the same moment, one fails without a call of the busy handler. */
    for (int tries = 0; (mode = sql_query_text(&sqlite->base, "PRAGMA journal_mode = WAL", &failure)) == NULL;) {
        if (!sql_failed_with(&sqlite->base, LOCK_NOT_AVAILABLE) || wait_for_lock(sqlite, tries++) == 0) {
            return error_pass(error, &failure);
        }
        g_clear_error(&failure);
    }
    if (strcmp(mode, "wal") != 0) {
        error_set(error, ERROR_PROBLEM, "it cannot be put in WAL mode");
        return error_hint(error, "keep the file on a local disk");
    }
    /* A reader that may not write the directory can open the database only while the log's files exist. */
    sqlite3_file_control(sqlite->database, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    if (!read_schema(sqlite, error)) {
        return false;
    }
    sqlite->wal_path = g_strdup(sqlite3_filename_wal(sqlite3_db_filename(sqlite->database, "main")));
    sqlite->wal = sqlite_file_status(sqlite->wal_path);
    return true;
}

static SqlConnection *connect_file(const SqlDsn *dsn, SqlOpenMode mode, Latch *latch, GError **error)
{
    if (!sql_check_version(&SQLITE_DIALECT, sqlite3_libversion(), error) ||
        !sqlite_file_check_access(dsn->text, error) ||
        (mode == SQL_OPEN_TO_WRITE && !sqlite_file_create(dsn->text, error))) {
        return NULL;
    }
    SqliteConnection *sqlite = g_new(SqliteConnection, 1);
    *sqlite = (SqliteConnection){.base = {.client = &SQLITE_CLIENT, .dialect = &SQLITE_DIALECT, .latch = latch},
                                 .statements = statement_cache_new(SQLITE_SESSION.max_prepared, free_statement),
                                 .path = g_strdup(dsn->text),
                                 .lock_timeout_ms = LOCK_TIMEOUT_MS};
    if (!open_database(sqlite, mode, error) ||
        !(mode == SQL_OPEN_TO_WRITE ? enter_wal_mode(sqlite, error) : read_schema(sqlite, error))) {
        error_prefix(error, "cannot open %s: ", dsn->text);
        disconnect(&sqlite->base);
        return NULL;
    }
    return &sqlite->base;
}

static char *identity(SqlConnection *connection, GError **error G_GNUC_UNUSED)
{
    return sqlite_file_identity(sqlite_connection(connection)->path);
}

const SqlClient SQLITE_CLIENT = {
    .connect = connect_file,
    .disconnect = disconnect,
    .begin = begin,
    .commit = commit,
    .rollback = roll_back,
    .run = run,
    .execute_once = execute_once,
    .check_alive = check_alive,
    .identity = identity,
};
