/* The parts of a source's check, in the order in which they run. Each has a file check_*.c. They add findings to the
 * report, and fail only if the connection does. */
#pragma once

#include "capture/check/source_report.h"

/* The only part for a plain migration, which has no capture. Warns of what has no use without spokes. */
MUST_CHECK bool check_migration(SourceReport *report, Database *database, GError **error);

/* Settings, version, the slot and the right to replicate. Fills in what the report says of the server. */
MUST_CHECK bool check_source_server(SourceReport *report, Database *database, GError **error);
/* Warns if capture will have to poll for schema changes. */
MUST_CHECK bool check_event_trigger(SourceReport *report, Database *database, GError **error);
/* From the catalog: privileges, wildcards, tables without a key, and tables that are published but not listed. */
MUST_CHECK bool check_source_tables(SourceReport *report, Database *database, GError **error);
/* Warns of each foreign key by which a spoke may hold rows without their parents. */
void check_foreign_keys(SourceReport *report);
/* Reads the tables, to check declared keys and to count where the rows go. A table that is locked is tried a few more
 * times, and then reported. Leaves the session with a very short lock_timeout. */
MUST_CHECK bool check_source_rows(SourceReport *report, Database *database, CountDepth depth, GError **error);
/* Compiles each `map` on the source, because the targets that evaluate it may be out of reach. */
MUST_CHECK bool check_source_maps(SourceReport *report, Database *database, GError **error);
/* The listed sequences must exist, and capture must be allowed to read all that it sends. `tables` has Pb__Tables. */
MUST_CHECK bool check_source_sequences(SourceReport *report, Database *database, const GPtrArray *tables,
                                       GError **error);

void check_report_standby(const SourceReport *report, Database *database);

/* What `prepare` must run for the event trigger, once the publication exists. Empty if there is nothing to do. */
char *event_trigger_prepare_sql(const SourceReport *report);
