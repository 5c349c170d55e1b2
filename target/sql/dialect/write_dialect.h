/* The statements that write and read rows. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_unfinished;
} WriteDialect;

extern const WriteDialect SQLITE_WRITES;
extern const WriteDialect MARIADB_WRITES;
extern const WriteDialect MYSQL_WRITES;
extern const WriteDialect ORACLE_WRITES;
