/* A snapshot's rows may have more values than changes do: those of generated columns that the source does not log, so
 * that a target can compare them with its own. No I/O. */
#pragma once

#include "proto/plan.pb-c.h"

#include <stdbool.h>

/* Whether it has a generated column, sent or not. */
bool table_has_generated(const Pb__Table *table);

/* A copy that describes the rows of the snapshot. The appended columns come last, as text, and stay `unsent`. */
Pb__Table *table_with_appended(const Pb__Table *table);
/* The same for each table of the cut. */
Pb__Cut *cut_with_appended(const Pb__Cut *cut);
