/* Gives tables of a cut their definitions, so that spokes can alter or check them without a load. A table whose
 * definition cannot be read just now gets none. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* For each table that differs from `before` only in its indexes, defaults, NOT NULLs or enum labels. */
MUST_CHECK bool cut_definitions_add_changed(Database *database, const Pb__Plan *before, Pb__Plan *plan, GError **error);
/* For each table with generated columns or money, since `load: none` takes tables as they are at the first cut. Waits
 * for each table's lock, and holds no other lock meanwhile. */
MUST_CHECK bool cut_definitions_add_for_first_cut(Database *database, Pb__Plan *plan, GError **error);
