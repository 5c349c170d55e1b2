/* Brings what an earlier release has made in a source's schema trailhub up to date. */
#pragma once

#include "postgres/client/database.h"

/* Makes the schema as it is today, between the statements `before` and `after`, unless another source on the same
 * database has done so by then. */
char *upgrade_creation_sql(const char *before, const char *after);

/* The statements for an upgrade, which must run in one transaction; empty if there is nothing to do. Fails with
 * ERROR_PROBLEM if this user may not run them. Call trailhub_schema_check() first. */
char *upgrade_sql(Database *database, GError **error);
/* Runs them, as lock_retry.h does. */
MUST_CHECK bool upgrade_run(const char *sql, Database *database, const char *who, GError **error);
