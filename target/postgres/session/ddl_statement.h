/* Runs SQL that contains text from the source, in the open transaction. The SQL is limited to one statement. If another
 * session creates the same object first, it fails with ERROR_RETRY. */
#pragma once

#include "target/postgres/session/pg_target.h"

MUST_CHECK bool ddl_run(Target *target, const char *sql, GError **error);
/* If the target lacks a feature, an object or a privilege, this changes nothing, sets `*refusal` and succeeds. */
MUST_CHECK bool ddl_try(Target *target, const char *sql, GError **refusal, GError **error);
/* The same, but always undoes the statement. */
MUST_CHECK bool ddl_dry_run(Target *target, const char *sql, GError **refusal, GError **error);

/* Right after a refusal: whether other objects depend on what was to change, or whether a name was taken. */
bool ddl_failed_on_dependents(const Target *target);
bool ddl_failed_on_name(const Target *target);
