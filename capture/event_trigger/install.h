/* The SQL that makes the event trigger, and the key that it signs with. */
#pragma once

#include "postgres/catalog/catalog.h"

/* Replaces any that is there, and keeps the entries that it watches. It must run in one transaction. */
char *event_trigger_install_sql(void);
/* What that leaves as the comment on trailhub.ddl_trigger(). It changes with the SQL. */
char *event_trigger_install_version(void);

/* Gives the plan the key that the trigger signs its events with, if it watches that publication. */
MUST_CHECK bool event_trigger_read_key(Database *database, const EventTriggerState *watch, Pb__Plan *plan,
                                       GError **error);
