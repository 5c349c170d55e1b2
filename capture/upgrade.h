/* Brings what an earlier release has made in a source's schema trailhub up to date. */
#pragma once

#include "postgres/database.h"

/* The statements for that, which must run in one transaction; empty if there is nothing to do. Fails with ERROR_PROBLEM
 * if this user may not run them. Call own_schema_check() first. */
char *upgrade_sql(Database *database, GError **error);
/* Runs them, as steps.h does. */
MUST_CHECK bool upgrade_run(const char *sql, Database *database, const char *who, GError **error);
