/* A copy of the parameters of some runs of a statement, as one array for each parameter. */
#pragma once

#include "target/sql/client/sql_connection.h"

#include <sql.h>

typedef struct OdbcParameters OdbcParameters;

/* Takes as many runs from `first_run` on as fit in about `max_bytes`, but at least one. */
OdbcParameters *odbc_parameters_new(const SqlStatement *statement, size_t first_run, size_t max_bytes,
                                    const SessionDialect *dialect);
void odbc_parameters_free(OdbcParameters *parameters);
size_t odbc_parameters_runs(const OdbcParameters *parameters);

/* They must outlive the execution. */
SQLRETURN odbc_parameters_bind(OdbcParameters *parameters, SQLHSTMT handle);
/* After an execution that has returned SQL_SUCCESS_WITH_INFO, which is how drivers report that only some runs failed.
 */
bool odbc_parameters_have_failed(const OdbcParameters *parameters);
