/* Guards the schema trailhub, on a source or a target. A role that owns it or something in it, or may write there,
 * could falsify trailhub's state, and run code with trailhub's privileges. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"

/* Call it before reading or writing in the schema. Fails with ERROR_PROBLEM if a role without this user's privileges
 * owns the schema, a relation or trigger in it, or the publication named `slot`. On a target, `slot` is empty. */
MUST_CHECK bool trailhub_schema_check(Database *database, const char *slot, GError **error);
/* The same, but such an owner becomes a finding, and `*is_ours` is set to false. */
MUST_CHECK bool trailhub_schema_inspect(Database *database, const char *slot, const char *place, GPtrArray *findings,
                                        bool *is_ours, GError **error);

/* Returns `creation`, whose statements end in a semicolon, and one more statement. That one fails if another user has
 * created the schema first, and revokes any write privileges that came from default privileges. Run them all in one
 * transaction. */
char *trailhub_schema_sealed(const char *creation);

/* Whether the schema has that table, and this user may read it. */
MUST_CHECK bool trailhub_schema_can_read(Database *database, const char *table, bool *can, GError **error);
