/* The event trigger that describes a source's tables in its log, at the place of each change to them. */
#pragma once

#include "capture/inspection.h"

/* Sets the inspection's `watch` and `watch_is_stale`, and warns if capture will have to poll. */
MUST_CHECK bool watch_inspect(Inspection *inspection, Database *database, const char *place, GError **error);
/* What `prepare` has to run for it, once the publication is there; empty if nothing. */
char *watch_sql(const Inspection *inspection);
/* Gives the plan the key that the trigger signs its events with, if it watches that publication. */
MUST_CHECK bool watch_read_key(Database *database, const Watch *watch, Pb__Plan *plan, GError **error);
