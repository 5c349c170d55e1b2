/* What SQLite's library and ODBC have in common: a connection, a statement, and the calls that each implements. Use
 * them through sql_connection.h, which adds the checks that both share. Each client's connection starts with a
 * SqlConnection. */
#pragma once

#include "base/latch.h"
#include "target/sql/client/sql_dsn.h"
#include "target/sql/client/sql_value.h"
#include "target/sql/dialect/dialect.h"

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

struct SqlClient {
    /* Sets `client`, `dialect` and `latch`. */
    SqlConnection *(*connect)(const SqlDsn *dsn, SqlOpenMode mode, Latch *latch, GError **error);
    void (*disconnect)(SqlConnection *connection);
    bool (*begin)(SqlConnection *connection, GError **error);
    bool (*commit)(SqlConnection *connection, GError **error);
    bool (*rollback)(SqlConnection *connection, GError **error);
    /* `reader` may be NULL. */
    bool (*run)(SqlConnection *connection, const SqlStatement *statement, const SqlReader *reader, int64_t *found,
                GError **error);
    bool (*execute_once)(SqlConnection *connection, const char *sql, GError **error);
    bool (*check_alive)(SqlConnection *connection, GError **error);
    char *(*identity)(SqlConnection *connection, GError **error);
};

extern const SqlClient SQLITE_CLIENT;
extern const SqlClient ODBC_CLIENT;
