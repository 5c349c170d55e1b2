#include "target/sql/dialect/session_dialect.h"

const SessionDialect SQLITE_SESSION = {.is_unfinished = true};
