/* A table's column hash and load hash. Targets store both, and a table is copied again if one changes unannounced. So
 * what goes into them must not change between releases. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"

#include <stdbool.h>

void table_set_hashes(Pb__Table *table);
/* Gives the table that load hash, for as long as what goes into the hash stays as it is now. */
void table_keep_load_hash(Pb__Table *table, uint64_t load_hash);
/* Whether only its indexes, defaults, NOT NULLs or enum labels differ, so that a spoke needs just its definition. */
bool table_differs_only_in_structure(const Pb__Table *table, const Pb__Table *before);
