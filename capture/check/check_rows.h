/* The part of an inspection that reads the tables themselves: declared keys, and where the rows go. A table that is
 * locked, or whose reading had to give way, is tried again a few times and then reported. */
#pragma once

#include "capture/check/source_report.h"

/* Takes over `watcher`, a second connection. */
MUST_CHECK bool check_source_rows(SourceReport *report, Database *database, Database *watcher, CountDepth depth,
                                  GError **error);
