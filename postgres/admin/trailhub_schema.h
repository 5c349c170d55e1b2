/* The schema trailhub, on a source or a target. Whoever owns it or something in it, or may write there, can falsify our
 * state and have us run their code with our rights. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"

/* Call it before reading or writing there. Fails with ERROR_PROBLEM if the schema, a relation or trigger in it, or the
 * publication of the name `slot` belongs to a role that lacks this user's rights. On a target, `slot` is empty. */
MUST_CHECK bool trailhub_schema_check(Database *database, const char *slot, GError **error);
/* The same, but such an owner becomes a finding, and leaves `*is_ours` false. */
MUST_CHECK bool trailhub_schema_inspect(Database *database, const char *slot, const char *place, GPtrArray *findings,
                                        bool *is_ours, GError **error);

/* `creation`, statements that end in a semicolon, followed by one that fails if another user got there first, and takes
 * back any right to write that default privileges gave. They must run in one transaction. */
char *trailhub_schema_sealed(const char *creation);

/* Whether the schema has that table, and this user may read it. */
MUST_CHECK bool trailhub_schema_can_read(Database *database, const char *table, bool *can, GError **error);
