/* The statements that create and alter tables. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool commits_by_itself; /* a DDL statement ends the open transaction, and cannot be rolled back */
} DdlDialect;

extern const DdlDialect SQLITE_DDL;
extern const DdlDialect MARIADB_DDL;
extern const DdlDialect MYSQL_DDL;
extern const DdlDialect ORACLE_DDL;
