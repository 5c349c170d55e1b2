#include "target/sql/dialect/catalog_dialect.h"

const CatalogDialect ORACLE_CATALOG = {.is_unfinished = true};
