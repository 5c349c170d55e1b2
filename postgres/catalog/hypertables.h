/* What TimescaleDB makes of a source's tables. */
#pragma once

#include "postgres/client/database.h"

/* Completes the CatalogTables that `tables` has by their OIDs. Does nothing in a database without that extension. */
MUST_CHECK bool hypertables_read(Database *database, GHashTable *tables, const char *publication, GError **error);
