/* The source does not log some generated columns. A snapshot appends their values to each row, so that a target can
 * compare them with its own. No I/O. */
#pragma once

#include "proto/record.h"

/* Whether it has a generated column, sent or not. */
bool table_has_generated(const Pb__Table *table);

/* Copies that describe the rows of the snapshot. The appended columns come last, as text, and stay in `unsent`. */
Pb__Table *table_with_appended(const Pb__Table *table);
Pb__Cut *cut_with_appended(const Pb__Cut *cut);
