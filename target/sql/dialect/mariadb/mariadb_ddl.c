#include "target/sql/dialect/ddl_dialect.h"

const DdlDialect MARIADB_DDL = {.commits_by_itself = true};

const DdlDialect MYSQL_DDL = {.commits_by_itself = true};
