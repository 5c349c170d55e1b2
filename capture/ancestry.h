/* Reads from the source what the rows of one table take their spokes from: its givers, and theirs. What it keeps of
 * them lies in a temporary file. */
#pragma once

#include "capture/survey.h"
#include "routing/judge.h"

/* The survey's tables that ancestry_read() would read in full, in its order. `table` may be NULL. */
GPtrArray *ancestry_list(const Survey *survey, const Pb__Table *table);
/* Sets `*kinship` to one by which that table's rows can be judged, unless they need none. */
MUST_CHECK bool ancestry_read(Database *database, const Survey *survey, const Pb__Table *table, Kinship **kinship,
                              GError **error);
