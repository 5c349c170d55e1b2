#include "target/sql/dialect/write_dialect.h"

const WriteDialect SQLITE_WRITES = {
    /* These override a constraint's ON CONFLICT clause, which could skip the row or delete another. FAIL keeps the
     * earlier rows of a list until the caller rolls back. To undo them, ABORT would first copy each page that it
     * changes. */
    .insert = "INSERT OR FAIL INTO",
    .update = "UPDATE OR ABORT",
    .inserts = SEND_AS_LIST,
    /* A statement costs no round trip. */
    .updates = SEND_SINGLY,
    .deletes = SEND_SINGLY,
    .null_safe_equals = "IS",
    .only_one_row = " LIMIT 1",
    .limits_only_queries = true,
};
