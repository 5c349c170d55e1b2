/* What a table's map makes of its columns and its key on the target, for target.c. */
#pragma once

#include "spoke/target.h"

/* Sets the mapping, the columns that are passed over or computed, and those that find a row; or adds a misfit. Does
 * nothing if the target has no such table. Fails only if the connection does. */
MUST_CHECK bool target_map(Database *database, Target *target, GError **error);
