#include "target/sql/dialect/state_dialect.h"

/* The server's defaults may be an engine without transactions, and a collation that ignores case. utf8mb4_bin ignores
 * trailing spaces, which no stored name has. The older row formats cannot index a name. */
const StateDialect MARIADB_STATE = {
    .integer = "BIGINT",
    .identity = "BIGINT AUTO_INCREMENT PRIMARY KEY",
    .word = "VARCHAR(128)",
    .name = "VARCHAR(600)",
    .long_text = "LONGTEXT",
    .long_bytes = "LONGBLOB",
    .time = "DATETIME(6)",
    .table_options = " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
    .privileges = "the privileges SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX and DROP on the database",
    .now = "UTC_TIMESTAMP(6)",
    .time_parameter = "?",
    .discard_time = "DATE_FORMAT(discarded_at, '%Y-%m-%dT%H:%i:%sZ')",
    .before_limit = "LIMIT ",
    .after_limit = "",
};
