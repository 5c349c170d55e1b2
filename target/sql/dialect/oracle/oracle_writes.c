#include "target/sql/dialect/write_dialect.h"

const WriteDialect ORACLE_WRITES = {.is_unfinished = true};
