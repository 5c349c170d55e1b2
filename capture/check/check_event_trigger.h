/* The event trigger that describes a source's tables in its log, at the place of each change to them. */
#pragma once

#include "capture/check/source_report.h"

/* Sets the inspection's `watch` and `event_trigger_is_stale`, and warns if capture will have to poll. */
MUST_CHECK bool check_event_trigger(SourceReport *report, Database *database, const char *place, GError **error);
/* What `prepare` has to run for it, once the publication is there; empty if nothing. */
char *event_trigger_prepare_sql(const SourceReport *report);
