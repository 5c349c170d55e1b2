/* The SQL that makes the event trigger. No I/O. */
#pragma once

/* Replaces any that is there, and keeps the entries that it watches. It must run in one transaction. */
char *event_trigger_install_sql(void);
/* What that leaves as the comment on trailhub.ddl_trigger(). It changes with the SQL. */
char *event_trigger_install_version(void);
