#include "target/sql/dialect/write_dialect.h"

const WriteDialect MARIADB_WRITES = {.is_unfinished = true};

const WriteDialect MYSQL_WRITES = {.is_unfinished = true};
