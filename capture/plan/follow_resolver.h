/* Ties each table that has `follow` or `referenced_by` to its givers, by the source's foreign keys. No I/O. */
#pragma once

#include "capture/plan/table_resolver.h"

/* Last in a survey: sets the tables' kin and ranks. One that cannot be tied, or whose giver is at fault, gets a fault.
 */
void follow_resolve(ResolvedTables *resolved);
