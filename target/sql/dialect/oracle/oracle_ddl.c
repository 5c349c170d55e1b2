#include "target/sql/dialect/ddl_dialect.h"

const DdlDialect ORACLE_DDL = {.commits_by_itself = true};
