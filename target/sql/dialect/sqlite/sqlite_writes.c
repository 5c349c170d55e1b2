#include "target/sql/dialect/write_dialect.h"

const WriteDialect SQLITE_WRITES = {.is_unfinished = true};
