#include "target/sql/dialect/session_dialect.h"

const SessionDialect MARIADB_SESSION = {.is_unfinished = true};

const SessionDialect MYSQL_SESSION = {.is_unfinished = true};
