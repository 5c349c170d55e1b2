#include "target/sql/dialect/dialect.h"

const Dialect SQLITE_DIALECT = {
    .product = "SQLite",
    .session = &SQLITE_SESSION,
    .catalog = &SQLITE_CATALOG,
    .types = &SQLITE_TYPES,
    .writes = &SQLITE_WRITES,
    .ddl = &SQLITE_DDL,
    .state = &SQLITE_STATE,
};

const Dialect MARIADB_DIALECT = {
    .product = "MariaDB",
    .session = &MARIADB_SESSION,
    .catalog = &MARIADB_CATALOG,
    .types = &MARIADB_TYPES,
    .writes = &MARIADB_WRITES,
    .ddl = &MARIADB_DDL,
    .paging = &MARIADB_PAGING,
    .state = &MARIADB_STATE,
};

const Dialect MYSQL_DIALECT = {
    .product = "MySQL",
    .session = &MYSQL_SESSION,
    .catalog = &MYSQL_CATALOG,
    .types = &MYSQL_TYPES,
    .writes = &MYSQL_WRITES,
    .ddl = &MYSQL_DDL,
    .paging = &MARIADB_PAGING,
    .state = &MARIADB_STATE,
};

const Dialect ORACLE_DIALECT = {
    .product = "Oracle",
    .session = &ORACLE_SESSION,
    .catalog = &ORACLE_CATALOG,
    .types = &ORACLE_TYPES,
    .writes = &ORACLE_WRITES,
    .ddl = &ORACLE_DDL,
    .state = &ORACLE_STATE,
};

const Dialect *const ODBC_DIALECTS[] = {&MARIADB_DIALECT, &MYSQL_DIALECT, &ORACLE_DIALECT, NULL};
