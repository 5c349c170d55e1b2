/* How a database spells names, and how to read its catalog. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_unfinished;
} CatalogDialect;

extern const CatalogDialect SQLITE_CATALOG;
extern const CatalogDialect MARIADB_CATALOG;
extern const CatalogDialect MYSQL_CATALOG;
extern const CatalogDialect ORACLE_CATALOG;
