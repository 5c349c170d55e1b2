#include "target/sql/dialect/session_dialect.h"

const SessionDialect ORACLE_SESSION = {.is_unfinished = true};
