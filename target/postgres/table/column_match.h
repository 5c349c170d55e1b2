/* The one judgement of whether a target's columns take a source's, for relation.c. No I/O. */
#pragma once

#include "target/postgres/table/relation.h"

/* Fills in the target's columns from the rows of column_match.sql that begin at `*row` and are its own, and moves
 * `*row` past them. Adds to its misfits. */
void relation_match_columns(PgRelation *relation, const PGresult *columns, int *row);
