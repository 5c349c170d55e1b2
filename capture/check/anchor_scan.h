/* Reads from the source what the rows of one table take their spokes from: its givers, and theirs. What it keeps of
 * them lies in a temporary file. */
#pragma once

#include "capture/plan/table_resolver.h"
#include "routing/snapshot/row_matcher.h"

/* The survey's tables that anchor_scan_read() would read in full, in its order. `table` may be NULL. */
GPtrArray *anchor_scan_list(const ResolvedTables *resolved, const Pb__Table *table);
/* Sets `*kinship` to one by which that table's rows can be judged, unless they need none. */
MUST_CHECK bool anchor_scan_read(Database *database, const ResolvedTables *resolved, const Pb__Table *table,
                                 LinkGraph **kinship, GError **error);
