/* Writes rows with one statement for each. That works for every shape, and the database counts what it has found. */
#pragma once

#include "target/sql/write/sql_statements.h"

typedef struct SqlSingleRow SqlSingleRow;

/* Borrows `shape`. */
SqlSingleRow *sql_single_row_new(SqlTarget *target, const RowShape *shape);
void sql_single_row_free(SqlSingleRow *single);

/* `values` has all that the shape lists. Sets `*found` to the number of rows that it has written. */
MUST_CHECK bool sql_single_row_write(SqlSingleRow *single, const SqlValue *values, int64_t *found, GError **error);
