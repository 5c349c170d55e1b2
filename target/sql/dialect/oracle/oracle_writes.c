#include "target/sql/dialect/write_dialect.h"

const WriteDialect ORACLE_WRITES = {
    .insert = "INSERT INTO",
    .update = "UPDATE",
    /* Before version 23, VALUES takes only one row. */
    .inserts = SEND_AS_ARRAY,
    .updates = SEND_AS_ARRAY,
    .deletes = SEND_AS_LIST,
    /* FOR UPDATE is not allowed with an aggregate. */
    .locked_count = "1",
    .only_one_row = " AND ROWNUM = 1",
};
