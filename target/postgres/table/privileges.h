/* Whether the target's user may do what a spoke has to. */
#pragma once

#include "base/findings.h"
#include "target/postgres/table/relation.h"

/* For `check`: adds a finding for each right that filling or creating `tables`, of Pb__Table, and keeping the ledger
 * would need. */
MUST_CHECK bool privileges_find_missing(Database *database, const GPtrArray *tables, const char *place,
                                        GPtrArray *findings, GError **error);

/* These fail with ERROR_PROBLEM, and a hint that is the statement which mends it. */

/* May it create tables in `schema`, and first that if it is missing? */
MUST_CHECK bool privileges_check_schema(Database *database, const char *schema, GError **error);
/* May it read and write every row of those Targets, and do so as a replica would? */
MUST_CHECK bool privileges_check_tables(Database *database, const GPtrArray *relations, GError **error);
/* Has a live table of `source` since gained a trigger, rule or foreign key that only a replica would treat right? None
 * can be added to a table while a transaction that wrote it is open, so an answer just before its commit holds. */
MUST_CHECK bool privileges_check_live_tables(Database *database, const char *source, GError **error);
