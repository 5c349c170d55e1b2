/* Holds a declared key that no index enforces against the rows. */
#pragma once

#include "base/findings.h"
#include "postgres/catalog/catalog.h"

bool key_needs_check(const CatalogTable *table);
/* Reads the whole table, in one statement. Duplicates and NULLs become findings. */
MUST_CHECK bool check_declared_key(Database *database, const CatalogTable *table, GPtrArray *findings, GError **error);
