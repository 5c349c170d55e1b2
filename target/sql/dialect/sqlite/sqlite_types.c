#include "target/sql/dialect/type_dialect.h"

const TypeDialect SQLITE_TYPES = {.is_unfinished = true};
