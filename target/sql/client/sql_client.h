/* What sql_connection.c needs from SQLite's library and from ODBC. Each client's connection starts with a
 * SqlConnection. Its calls are those of sql_connection.h, without the checks that both clients share. */
#pragma once

#include "target/sql/client/sql_connection.h"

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

/* About how many bytes it takes to send the values of one run. */
size_t sql_values_bytes(const SqlValue *values, size_t count);
/* For a query of one text. */
char *sql_query_text(SqlConnection *connection, const char *sql, GError **error);
