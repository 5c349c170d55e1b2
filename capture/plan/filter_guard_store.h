/* Stores the filter guards on the source, in the view trailhub.claims. So they outlast a reset, and the loss of
 * capture's directory. `prepare` and the event trigger add those of relations that capture has not seen yet. */
#pragma once

#include "capture/plan/resolved_tables.h"

/* Whether losing a guard could expose anything under that spec. Only then does capture store them. */
bool filter_guard_store_is_needed(const Pb__Spec *spec);

/* A plan that holds nothing but the stored guards. */
Pb__Plan *filter_guard_store_read(Database *database, const char *source, GError **error);
/* The same, but the plan is empty if the view is missing or this user may not read it. */
Pb__Plan *filter_guard_store_peek(Database *database, const char *source, GError **error);
/* Writes the differences between `stored` and `plan`, if its spec or `former_spec` needs that. `former_spec` may be
 * NULL. Guards that were added since `stored` was read stay. */
MUST_CHECK bool filter_guard_store_write(Database *database, const char *source, const Pb__Plan *stored,
                                         const Pb__Spec *former_spec, const Pb__Plan *plan, GError **error);

/* A statement that adds the guards of those tables, and replaces none. Empty if there are none. No I/O. */
char *filter_guard_store_seed_sql(const char *source, const ResolvedTables *resolved);
