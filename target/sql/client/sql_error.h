/* Turns what a database or an ODBC driver says into an error with PostgreSQL's SQLSTATE. No I/O. */
#pragma once

#include "base/sqlstate.h"
#include "target/sql/dialect/dialect.h"

typedef struct {
    const char *sqlstate;
    const char *hint; /* or NULL */
} SqlErrorMeaning;

/* The dialect's row for one of its error numbers, or NULL. */
const NativeError *sql_error_find(const SessionDialect *dialect, int number, const char *message);
/* Falls back on `odbc_state`, the driver's own SQLSTATE, which the result may point to. */
SqlErrorMeaning sql_error_from_odbc(const SessionDialect *dialect, int number, const char *odbc_state,
                                    const char *message);
/* The first line, without the names in brackets that ODBC puts before it. */
char *sql_error_odbc_text(const char *message);
/* Whether a server undoes only the statement after such a failure, and not its whole transaction. */
bool sql_error_keeps_transaction(const char *sqlstate);
/* Returns false. */
bool sql_error_set(GError **error, SqlErrorMeaning meaning, const char *message);

/* Fails if `version`, such as "10.11.2", is too old for the dialect. */
MUST_CHECK bool sql_check_version(const Dialect *dialect, const char *version, GError **error);
