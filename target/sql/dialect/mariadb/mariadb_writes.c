#include "target/sql/dialect/write_dialect.h"

#define COMMON_WRITES                                                                                      \
    .insert = "INSERT INTO", .update = "UPDATE", .deletes = SEND_AS_LIST,                                  \
    .on_duplicate_key = "ON DUPLICATE KEY UPDATE", .inserted_value = "VALUES", .locked_count = "COUNT(*)", \
    .null_safe_equals = "<=>", .only_one_row = " LIMIT 1"

const WriteDialect MARIADB_WRITES = {COMMON_WRITES, .inserts = SEND_AS_ARRAY, .updates = SEND_AS_ARRAY,
                                     .max_carried_bytes = 256};

/* MySQL's protocol has no arrays, so a driver would send their rows singly. */
const WriteDialect MYSQL_WRITES = {COMMON_WRITES, .inserts = SEND_AS_LIST, .updates = SEND_SINGLY,
                                   .max_carried_bytes = 8192};
