/* Links each table that has `follow` or `referenced_by` to its anchors, by the source's foreign keys. No I/O. */
#pragma once

#include "capture/plan/resolved_tables.h"

/* Sets the tables' links and ranks. A table that cannot be linked, or whose anchor has a fault, gets a fault too. So
 * call this after all other checks. */
void follow_resolve(ResolvedTables *resolved);
