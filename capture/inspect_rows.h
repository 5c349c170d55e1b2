/* The part of an inspection that reads the tables themselves: declared keys, and where the rows go. A table that is
 * locked, or whose reading had to give way, is tried again a few times and then reported. */
#pragma once

#include "capture/inspection.h"

/* Takes over `watcher`, a second connection. */
MUST_CHECK bool inspect_rows(Inspection *inspection, Database *database, Database *watcher, CountDepth depth,
                             GError **error);
