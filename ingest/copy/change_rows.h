/* Turns the images of a feed's change into rows of a layout. No I/O. */
#pragma once

#include "ingest/copy/binding.h"
#include "proto/record.h"

/* Keeps its buffers between uses. The rows borrow from them, and from the events, until the next read. */
typedef struct {
    Change change;
    Pb__FeedFormat format;
    GString *scratch[2][MAX_COLUMNS];
} ChangeRows;

ChangeRows *change_rows_new(Pb__FeedFormat format);
void change_rows_free(ChangeRows *rows);

/* Fails with ERROR_CONFLICT if the copy would change a value, and with ERROR_PROBLEM if the feed is at fault. Even then
 * it fills the rows, with the feed's own text for such a value. */
MUST_CHECK bool change_rows_read(ChangeRows *rows, const Binding *binding, const FeedEvent *event, GError **error);
/* Fills in the values that the feed has left out, where they follow from the others. Fails with ERROR_PROBLEM if one is
 * needed to find the row, to compute a map or to insert. */
MUST_CHECK bool change_rows_complete(ChangeRows *rows, const Binding *binding, RecordKind kind, GError **error);

/* Whether the table has a key, and the row has a value for each of its columns. */
bool row_has_whole_key(const Pb__Table *table, const Value *row);
/* Adds the hint that makes Oracle log every column of the table. Returns false. */
bool hint_log_all_columns(const Binding *binding, GError **error);
