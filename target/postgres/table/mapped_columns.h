/* Works out the target's columns and key for a table that has a `map`, for describe.c. */
#pragma once

#include "target/postgres/table/relation.h"

/* Compiles the map, and sets which columns are skipped, computed, and used to find a row. Adds a mismatch if that is
 * not possible. Does nothing if the target has no such table. Fails only if the connection is lost. */
MUST_CHECK bool relation_map(Database *database, PgRelation *relation, GError **error);
