/* Reads what TimescaleDB knows of a source's tables. */
#pragma once

#include "postgres/client/database.h"

/* Completes the CatalogTables in `tables`, which is keyed by OID. Does nothing in a database without TimescaleDB. */
MUST_CHECK bool hypertables_read(Database *database, GHashTable *tables, const char *publication, GError **error);
