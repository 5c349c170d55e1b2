/* Reads a target's tables from its catalog, and checks that they can hold the source's rows. */
#pragma once

#include "target/postgres/table/relation.h"

/* Returns a PgRelation for each of one source's `tables` (Pb__Table) that exists, in order, even if it has mismatches.
 * They borrow from `tables`. Takes no locks. Runs two statements in all, and more for each table that has a map. */
GPtrArray *relation_describe_all(Database *database, const GPtrArray *tables, GError **error);
/* Fails with ERROR_PROBLEM if one of them has a mismatch, or if the user may not write to it. */
MUST_CHECK bool relation_check_all(Database *database, const GPtrArray *relations, GError **error);
/* Describes and checks one table. Sets `*relation` to NULL if it does not exist. */
MUST_CHECK bool relation_describe(Database *database, const Pb__Table *table, PgRelation **relation, GError **error);
