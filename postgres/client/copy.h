/* COPY in its text format, in both directions. */
#pragma once

#include "postgres/client/database.h"
#include "proto/value.h"

/* Appends one line, of the values of `row` at the `count` indexes in `columns`. No I/O. */
void copy_format_row(GString *out, const Value *row, const uint32_t *columns, size_t count);
/* Splits one line, with its newline, into `count` values that point into it, unescaping in place. No I/O. */
MUST_CHECK bool copy_parse_row(char *line, size_t length, Value *row, size_t count, GError **error);

/* After COPY FROM STDIN: sends `lines` and empties it, if it is large enough. */
MUST_CHECK bool copy_send(Database *database, GString *lines, GError **error);
/* Sends the rest. Fails with ERROR_CONFLICT unless the server has taken `rows` rows in total. */
MUST_CHECK bool copy_end(Database *database, GString *lines, uint64_t rows, GError **error);

/* Runs a COPY TO STDOUT of `count` columns. */
MUST_CHECK bool copy_read(Database *database, const char *sql, size_t count, RowVisitor visit, void *context,
                          GError **error);
