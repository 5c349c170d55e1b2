/* Collects rows of one shape, and writes them with a few statements.
 *
 * The count of a group proves that each update or delete has found exactly one row. The key is unique on the target, so
 * none finds two. The count is of distinct rows, so it is too low if one finds none. Updates are counted by a query
 * that locks their rows first, because drivers do not count arrays reliably. */
#pragma once

#include "target/sql/write/sql_statements.h"

typedef struct SqlRowGroup SqlRowGroup;

/* Returns NULL if such rows must be written singly. Borrows `shape`, and may add to its `carried`. `unassigned_bytes`
 * is as in SqlRowsRequest. */
SqlRowGroup *sql_row_group_new(SqlTarget *target, RowShape *shape, size_t unassigned_bytes);
/* NULL is allowed. */
void sql_row_group_free(SqlRowGroup *group);

/* Whether the row is small enough, and has no NULL in its key. `values` has all that the shape lists. */
bool sql_row_group_accepts(const SqlRowGroup *group, const SqlValue *values);
/* Copies a row that it accepts. Returns false if it is too full for that; an empty one never is. */
bool sql_row_group_add(SqlRowGroup *group, const SqlValue *values);
size_t sql_row_group_count(const SqlRowGroup *group);
const SqlValue *sql_row_group_first(const SqlRowGroup *group);
/* For two rows or more. Sets `*found` to the number of rows that it has found or inserted. */
MUST_CHECK bool sql_row_group_write(SqlRowGroup *group, int64_t *found, GError **error);
void sql_row_group_clear(SqlRowGroup *group);
