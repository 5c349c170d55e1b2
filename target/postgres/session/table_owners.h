/* Keeps a superuser's session away from tables that an ordinary role owns. A table's triggers, defaults, checks and
 * index expressions run with the privileges of whoever writes to it. Even planning a query can run an index
 * expression. */
#pragma once

#include "base/findings.h"
#include "postgres/client/pipeline.h"
#include "proto/plan.pb-c.h"

/* `tables` is an array of Pb__Table. They need not exist. */

/* For `check`: adds a finding for each such table, and returns the set of their OIDs. */
GHashTable *table_owners_find(Database *database, const GPtrArray *tables, const char *place, GPtrArray *findings,
                              GError **error);
/* Fails with ERROR_PROBLEM if there is one. */
MUST_CHECK bool table_owners_check(Database *database, const GPtrArray *tables, GError **error);
/* The same for one table. */
MUST_CHECK bool table_owners_check_named(Database *database, const char *schema, const char *name, GError **error);
/* Sends a statement that fails on the server if there is one, so that the statements behind it are not run. */
MUST_CHECK bool table_owners_send_check(Pipeline *pipeline, const GPtrArray *tables, GError **error);
