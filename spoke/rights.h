/* Whether the target's user may do what a spoke has to. Each check fails with ERROR_PROBLEM, and a hint that is the
 * statement which mends it. */
#pragma once

#include "spoke/target.h"

/* May it create tables in `schema`, and first that if it is missing? */
MUST_CHECK bool rights_check_schema(Database *database, const char *schema, GError **error);
/* May it read and write every row of the table with that OID, and do so as a replica would? */
MUST_CHECK bool rights_check_table(Database *database, const Target *target, const char *oid, GError **error);
/* Has a live table of `source` since gained a trigger, rule or foreign key that only a replica would treat right? None
 * can be added to a table while a transaction that wrote it is open, so an answer just before its commit holds. */
MUST_CHECK bool rights_check_live_tables(Database *database, const char *source, GError **error);
