/* Tells whether a target's table has rows of the site's own, which a load must not delete unasked. */
#pragma once

#include "postgres/client/database.h"
#include "target/postgres/table/relation.h"

/* The rows that an extension has put into its own table do not count: the source's table has such rows too. */
MUST_CHECK bool occupancy_check(Database *database, const PgRelation *relation, bool *is_occupied, GError **error);
