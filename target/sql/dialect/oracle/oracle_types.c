#include "target/sql/dialect/type_dialect.h"

const TypeDialect ORACLE_TYPES = {.is_unfinished = true};
