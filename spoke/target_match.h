/* The one judgement of whether a target's columns take a source's, for target.c. No I/O. */
#pragma once

#include "spoke/target.h"

/* Fills in the target's columns from the rows of target_columns.sql that begin at `*row` and are its own, and moves
 * `*row` past them. Adds to its misfits. */
void target_match_columns(Target *target, const PGresult *columns, int *row);
