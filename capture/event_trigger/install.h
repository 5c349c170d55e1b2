/* The SQL that installs the event trigger on a source, and what a plan must know of it. */
#pragma once

#include "postgres/catalog/catalog.h"

/* Replaces any earlier trigger, but keeps its key and its entries. It must run in one transaction. */
char *event_trigger_install_sql(void);
/* A hash of that SQL, which it leaves as the comment on trailhub.ddl_trigger(). */
char *event_trigger_install_version(void);

/* Gives the plan the key that the trigger signs its events with, if the trigger serves the plan's publication. */
MUST_CHECK bool event_trigger_read_key(Database *database, const EventTriggerState *trigger, Pb__Plan *plan,
                                       GError **error);
/* The same, and also the plan's `log_oid` and `trigger_versions`. The plan must have its spec and publication. */
MUST_CHECK bool event_trigger_read_state(Database *database, Pb__Plan *plan, GError **error);
