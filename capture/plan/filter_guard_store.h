/* Keeps a source's claims in its table trailhub.claims, so that they outlast a reset and the loss of capture's
 * directory. `prepare` and the event trigger add those of relations that capture has not seen yet. */
#pragma once

#include "capture/plan/table_resolver.h"

/* Whether a forgotten claim could uncover anything under that spec. Only then does capture write to the table. */
bool filter_guard_store_is_needed(const Pb__Spec *spec);
/* Whether it has a claim on columns, which must be ended even if the file no longer needs any. */
bool filter_guard_store_has_columns(const Pb__Plan *stored);

/* A plan that has nothing but the stored claims. */
Pb__Plan *filter_guard_store_read(Database *database, const char *source, GError **error);
/* The same, but it has none if the table is not there, or this user may not read it. */
Pb__Plan *filter_guard_store_peek(Database *database, const char *source, GError **error);
/* Makes the store, from which `stored` was read, agree with `plan`. What has been added since stays. */
MUST_CHECK bool filter_guard_store_write(Database *database, const char *source, const Pb__Plan *stored,
                                         const Pb__Plan *plan, GError **error);

/* A statement that adds the claims on a survey's tables, and replaces none; empty if there are none. No I/O. */
char *filter_guard_store_seed_sql(const char *source, const ResolvedTables *resolved);
