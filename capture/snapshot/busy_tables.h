/* The tables that their last snapshot could not read, because the application locks, truncates or alters them. They are
 * in capture's report. The hub asks for such a table again only once it is due. Thread-safe. */
#pragma once

#include "net/agent_runner.h"

typedef struct BusyTables BusyTables;

BusyTables *busy_tables_new(Runner *runner);
/* Also takes them out of the report. */
void busy_tables_free(BusyTables *busy);

/* The delay until it is due grows with each failure in a row. */
void busy_tables_add(BusyTables *busy, const char *label, const char *cause);
void busy_tables_remove(BusyTables *busy, const char *label);
bool busy_tables_has(BusyTables *busy, const char *label);
/* Keeps the table, if it is busy, from being due for that long. */
void busy_tables_postpone(BusyTables *busy, const char *label, int64_t delay_ms);

/* Call it between snapshots. Reports the tables that have become due, and forgets those that nobody asks for. */
void busy_tables_review(BusyTables *busy);
/* Whether a table is not due yet. */
bool busy_tables_are_waiting(BusyTables *busy);
