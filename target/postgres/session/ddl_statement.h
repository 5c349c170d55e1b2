/* Runs statements that have text from the source in them, in the ledger's transaction. Each is kept to one statement.
 * One that loses a race to create the same object fails with ERROR_RETRY. */
#pragma once

#include "target/postgres/session/pg_target.h"

MUST_CHECK bool ddl_run(Target *target, const char *sql, GError **error);
/* If the target lacks a feature, an object or a right for it, sets `*refusal` and succeeds, with nothing changed. */
MUST_CHECK bool ddl_try(Target *target, const char *sql, GError **refusal, GError **error);
/* The same, but changes nothing either way. */
MUST_CHECK bool ddl_dry_run(Target *target, const char *sql, GError **refusal, GError **error);

/* Right after a refusal: whether other objects depend on what was to change, or whether a name was taken. */
bool ddl_failed_on_dependents(const Target *target);
bool ddl_failed_on_name(const Target *target);
