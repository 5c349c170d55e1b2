#include "target/sql/dialect/type_dialect.h"

const TypeDialect MARIADB_TYPES = {.is_unfinished = true};

const TypeDialect MYSQL_TYPES = {.is_unfinished = true};
