/* A table's triggers, defaults, checks and index expressions run with the rights of whoever writes it, and planning a
 * query can call the last. So a superuser's session must not touch a target's table that an ordinary role owns. */
#pragma once

#include "base/findings.h"
#include "postgres/client/pipeline.h"
#include "proto/plan.pb-c.h"

/* Whether the session's user is a superuser, or can become one. */
MUST_CHECK bool table_owners_is_superuser(Database *database, bool *is_superuser, GError **error);

/* In these, `tables` are of Pb__Table, and need not exist. */

/* For `check`: adds a finding for each such table, and returns the set of their OIDs. */
GHashTable *table_owners_find(Database *database, const GPtrArray *tables, const char *place, GPtrArray *findings,
                              GError **error);
/* Fails with ERROR_PROBLEM if there is one. */
MUST_CHECK bool table_owners_check(Database *database, const GPtrArray *tables, GError **error);
/* The same for one table. */
MUST_CHECK bool table_owners_check_named(Database *database, const char *schema, const char *name, GError **error);
/* Sends a statement that fails on the server if there is one, so that the statements behind it are not run. */
MUST_CHECK bool table_owners_send_check(Pipeline *pipeline, const GPtrArray *tables, GError **error);
