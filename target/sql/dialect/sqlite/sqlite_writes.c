#include "target/sql/dialect/write_dialect.h"

const WriteDialect SQLITE_WRITES = {
    /* This overrides a constraint's ON CONFLICT clause, which could skip the row or delete another. */
    .insert = "INSERT OR ABORT INTO",
    .update = "UPDATE OR ABORT",
    /* A statement costs no round trip. */
    .inserts = SEND_SINGLY,
    .updates = SEND_SINGLY,
    .deletes = SEND_SINGLY,
    .null_safe_equals = "IS",
    .only_one_row = " LIMIT 1",
    .limits_only_queries = true,
};
