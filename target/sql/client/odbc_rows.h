/* Some rows of an ODBC result, fetched into memory. Values may have any length. */
#pragma once

#include "target/sql/client/sql_value.h"

#include <sql.h>

typedef struct {
    SqlBinding *bindings;
    size_t column_count;
    GArray *values; /* of SqlValue, row after row */
    GStringChunk *texts;
    GString *buffer; /* for the value that is being fetched */
} OdbcRows;

OdbcRows *odbc_rows_new(const SqlBinding *bindings, size_t column_count);
void odbc_rows_free(OdbcRows *rows);

/* Replaces the rows by the next ones, of about a megabyte. Returns SQL_NO_DATA if they are the last. A value with
 * BIND_INTEGER that is not an int64_t becomes text. */
SQLRETURN odbc_rows_fetch(OdbcRows *rows, SQLHSTMT handle);
