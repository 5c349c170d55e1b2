/* What a table's map makes of its columns and its key on the target, for relation.c. */
#pragma once

#include "target/postgres/table/relation.h"

/* Sets the mapping, the columns that are passed over or computed, and those that find a row; or adds a misfit. Does
 * nothing if the target has no such table. Fails only if the connection does. */
MUST_CHECK bool relation_map(Database *database, PgRelation *relation, GError **error);
