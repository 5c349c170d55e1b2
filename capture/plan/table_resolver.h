/* Looks up the configuration's tables on the source, and checks their rules, keys, columns and links. Read-only. */
#pragma once

#include "capture/plan/resolved_tables.h"

/* Fails only if the source cannot be asked. */
ResolvedTables *tables_resolve(const ResolverInput *input, GError **error);
void resolved_tables_free(ResolvedTables *resolved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResolvedTables, resolved_tables_free)

/* The text that the source logs for `spelling` read as `type`. Fails with ERROR_CONFIG if that is not a valid value. */
char *resolver_canonical(Database *database, const char *type, const char *spelling, GError **error);

/* Adds a finding for each rule that does not parse, or names a var that a spoke lacks. No I/O. */
void resolver_check_rules(const Pb__Spec *spec, GPtrArray *findings);
