/* What capture does about a plan that it has just read from the catalog, before that goes into a cut. */
#pragma once

#include "capture/common/context.h"
#include "capture/plan/table_resolver.h"

/* Prepares the leaves that are due: those that have come since `prepare`, or no longer log enough. Sets `*has_prepared`
 * if it did. What the user may not prepare remains its table's problem. */
MUST_CHECK bool catalog_poll_prepare(const CaptureContext *capture, const ResolverInput *input, const Pb__Plan *plan,
                                     bool *has_prepared, GError **error);

/* Lists in `cut` the tables of `before`, under a wildcard, that the source no longer has. */
MUST_CHECK bool catalog_poll_find_dropped(Database *database, const Pb__Plan *before, Pb__Cut *cut, GError **error);

/* Gives its definition to each table of the cut that differs from `before` only in its structure. One that cannot be
 * read for now is left to the next poll. */
MUST_CHECK bool catalog_poll_define(Database *database, const Pb__Plan *before, Pb__Cut *cut, GError **error);
/* For the first cut, at which `load: none` takes tables as they are: gives those with generated columns or money their
 * definitions. Waits for each one's lock, and holds no other meanwhile. */
MUST_CHECK bool catalog_poll_define_for_adoption(Database *database, Pb__Plan *plan, GError **error);
