/* Has a table that a spoke created follow the source's row security, in the ledger's transaction. It is never more open
 * than the source's: a permissive policy that the target cannot have is left out, and a restrictive one lets no row
 * pass. The site's own tables and policies are left alone. */
#pragma once

#include "target/postgres/diff/schema_diff.h"

/* Adds the steps that must precede those for the columns, since a policy keeps its columns from being altered. Marks in
 * the wanted definition the policies that are due. The former one may be NULL. */
MUST_CHECK bool row_policies_plan(Target *target, const SchemaDiff *diff, GError **error);
/* For a spoke that halts on DDL, before a table is made by hand. No I/O. */
void row_policies_show(const Pb__Table *table, const Pb__TableDefinition *definition, DdlScript *script);
/* Once the columns are there: creates the policies that are due. */
MUST_CHECK bool row_policies_create(Target *target, const Pb__Table *table, Pb__TableDefinition *definition,
                                    GError **error);
