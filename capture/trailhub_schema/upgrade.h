/* Creates the schema trailhub on a source, and upgrades one that an earlier release has made. */
#pragma once

#include "capture/common/lock_retry.h"

/* Writers of records share this advisory lock. Take it alone before you upgrade or drop the schema. */
#define SCHEMA_LOCK_KEY "'pg_namespace'::regclass::int, 'trailhub'::regnamespace::int"
#define SCHEMA_LOCK_SQL "SELECT pg_advisory_xact_lock(" SCHEMA_LOCK_KEY ");\n"

/* Creates the current version of the schema, between the statements `before` and `after`. Does nothing if another
 * source on the same database has created it by then. */
char *upgrade_creation_sql(const char *before, const char *after);
/* The statements of an upgrade, which must run in one transaction. Empty if there is nothing to do. Fails with
 * ERROR_PROBLEM if this user may not run them. Call trailhub_schema_check() first. */
char *upgrade_sql(Database *database, GError **error);
MUST_CHECK bool upgrade_run(const StepRunner *runner, const char *sql, GError **error);
