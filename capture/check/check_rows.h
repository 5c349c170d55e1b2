/* The part of the source's check that reads the tables: it checks declared keys, and counts where the rows go. If a
 * table is locked, or its reading had to give way to the application, it is tried a few more times and then
 * reported. */
#pragma once

#include "capture/check/source_report.h"

/* Takes over the second connection. */
MUST_CHECK bool check_source_rows(SourceReport *report, Database *database, Database *watchdog_connection,
                                  CountDepth depth, GError **error);
