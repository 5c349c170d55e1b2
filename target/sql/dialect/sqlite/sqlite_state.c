#include "target/sql/dialect/state_dialect.h"

const StateDialect SQLITE_STATE = {
    .integer = "INTEGER",
    .identity = "INTEGER PRIMARY KEY AUTOINCREMENT",
    .word = "TEXT",
    .name = "TEXT",
    .long_text = "TEXT",
    .long_bytes = "BLOB",
    .time = "TEXT",
    .table_options = "",
    .privileges = "write access to the file and to its directory",
    .now = "strftime('%Y-%m-%d %H:%M:%f000', 'now')",
    .time_parameter = "?",
    .discard_time = "strftime('%Y-%m-%dT%H:%M:%SZ', discarded_at)",
    .before_limit = "LIMIT ",
    .after_limit = "",
};
