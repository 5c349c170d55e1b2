/* A database's column types, and the values that they hold. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_unfinished;
} TypeDialect;

extern const TypeDialect SQLITE_TYPES;
extern const TypeDialect MARIADB_TYPES;
extern const TypeDialect MYSQL_TYPES;
extern const TypeDialect ORACLE_TYPES;
