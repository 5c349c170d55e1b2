/* Writes rows of one kind to one table, in as few statements as the dialect allows. Memory does not grow with their
 * number. Between its calls, others may use the connection. */
#pragma once

#include "target/sql/table/sql_table.h"

typedef struct SqlRows SqlRows;

/* `kind` is an insert, an update or a delete. Borrows `table`. */
SqlRows *sql_rows_new(SqlTarget *target, const SqlTable *table, RecordKind kind);

typedef struct {
    RecordKind kind;
    const bool *is_assigned; /* by an update, for each of the source's columns; NULL means all */
    /* The usual size of the other values of an update's row, if the caller can give those too. Otherwise 0. */
    size_t unassigned_bytes;
    bool is_by_key;          /* only the key of `identity` is read, and a second row with that key is a conflict */
    const WriteLabel *label; /* names the write if it finds too few or too many rows; borrowed; may be NULL */
} SqlRowsRequest;

SqlRows *sql_rows_new_for(SqlTarget *target, const SqlTable *table, const SqlRowsRequest *request);
/* Does not flush. */
void sql_rows_free(SqlRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlRows, sql_rows_free)

/* `identity` is ordered as TargetTable.identity, and is NULL for an insert. `row` has a value for each of the source's
 * columns, and is NULL for a delete. Both are in normal form, and are needed only until this returns. It, or a later
 * call, fails with ERROR_CONFLICT unless an update or delete finds its row. Of several equal rows it takes one.
 * An update must not give its row the identity by which a later one finds another. */
MUST_CHECK bool sql_rows_add(SqlRows *rows, const SqlValue *identity, const SqlValue *row, GError **error);
/* The same for values as the source prints them. An identity that the target cannot hold is a missing row. */
MUST_CHECK bool sql_rows_add_source(SqlRows *rows, const Value *identity, const Value *row, GError **error);
MUST_CHECK bool sql_rows_flush(SqlRows *rows, GError **error);

/* Encodes each written column of a whole row, and sets the others to NULL. A failure sets the connection's `sqlstate`.
 */
MUST_CHECK bool sql_row_encode(SqlTarget *target, const SqlTable *table, const Value *row, SqlValue *result,
                               GStringChunk *scratch, GError **error);
