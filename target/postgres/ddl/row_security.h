/* Keeps the row security of a table that a spoke created in step with the source's, in the open transaction. The target
 * is never more open than the source: a permissive policy that it cannot have is skipped, and a restrictive one then
 * blocks all rows. The site's own tables and policies are not changed. */
#pragma once

#include "target/postgres/diff/schema_diff.h"

/* Adds the steps that must precede the columns' steps, because a policy prevents changes to its columns. Marks the
 * policies to create as `is_due` in the wanted definition. */
MUST_CHECK bool row_policies_plan(Target *target, const SchemaDiff *diff, GError **error);
/* Adds the statements for a new table, to be shown with `ddl: stop`. No I/O. */
void row_policies_show(const Pb__Table *table, const Pb__TableDefinition *definition, DdlScript *script);
/* After the columns have been altered: creates the policies that are marked `is_due`. */
MUST_CHECK bool row_policies_create(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                    GError **error);
