/* Checks that the target's user has the privileges that a spoke needs. */
#pragma once

#include "base/findings.h"
#include "target/postgres/table/relation.h"

/* For `check`: adds a finding for each missing privilege on `tables` (Pb__Table) and on the target state. */
MUST_CHECK bool privileges_find_missing(Database *database, const GPtrArray *tables, const char *place,
                                        GPtrArray *findings, GError **error);

/* These fail with ERROR_PROBLEM, and the hint is the statement that fixes it. */

/* The user must be able to create tables in `schema`, and the schema itself if it is missing. */
MUST_CHECK bool privileges_check_schema(Database *database, const char *schema, GError **error);
/* The user must be able to read and write every row of `relations` (PgRelation), as a replica where that matters. */
MUST_CHECK bool privileges_check_tables(Database *database, const GPtrArray *relations, GError **error);
/* Fails if a live table of `source` has gained a trigger, rule or foreign key, and the session is not a replica's. None
 * can be added while a transaction that wrote to the table is open, so a check just before the commit is reliable. */
MUST_CHECK bool privileges_check_live_tables(Database *database, const char *source, GError **error);
