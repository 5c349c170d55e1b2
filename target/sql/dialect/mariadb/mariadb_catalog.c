#include "target/sql/dialect/catalog_dialect.h"

const CatalogDialect MARIADB_CATALOG = {.is_unfinished = true};

const CatalogDialect MYSQL_CATALOG = {.is_unfinished = true};
