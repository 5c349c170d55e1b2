/* Decides whether a target's columns can hold the source's values, for describe.c. No I/O. */
#pragma once

#include "target/postgres/table/relation.h"

/* Fills in the relation's columns and mismatches from its rows of column_match.sql. Those begin at `*row`, which is
 * moved past them. */
void relation_match_columns(PgRelation *relation, const PGresult *columns, int *row);
