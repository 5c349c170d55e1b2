#include "target/sql/dialect/ddl_dialect.h"

const DdlDialect SQLITE_DDL = {.commits_by_itself = false};
