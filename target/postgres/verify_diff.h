/* How a target's table differs from the rows that it should have, worked out by the target in temporary tables, so that
 * the spoke's memory stays flat and values are compared in the target's own types. All within one transaction of the
 * ledger's, whose end drops those tables. */
#pragma once

#include "proto/protocol.pb-c.h"
#include "target/postgres/write/bulk_insert.h"

typedef struct Difference Difference;

/* Borrows both. The connection is its own until difference_end_rows(). */
Difference *difference_start(Target *target, const PgRelation *relation, GError **error);
void difference_free(Difference *difference);

/* A row that the table should have. */
MUST_CHECK bool difference_add(Difference *difference, const Value *row, GError **error);
bool difference_end_rows(Difference *difference, GError **error);

/* Fills in the counts, with up to `samples` keys of each kind. */
MUST_CHECK bool difference_find(Difference *difference, unsigned samples, Pb__TableComparison *found, GError **error);
/* After that: writes just those rows, and fails unless nothing differs any more. */
MUST_CHECK bool difference_mend(Difference *difference, GError **error);
