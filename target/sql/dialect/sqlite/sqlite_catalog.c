#include "target/sql/dialect/catalog_dialect.h"

const CatalogDialect SQLITE_CATALOG = {.is_unfinished = true};
