/* Decides which of a table's columns no spoke gets. No I/O. */
#pragma once

#include "base/error.h"
#include "proto/plan.pb-c.h"

/* Fills in the table's `withheld`. A column that `before`, the table in the last plan or NULL, withheld stays so under
 * a new name. Fails with ERROR_CONFIG if the entry names a column that the table lacks, or withholds a part of the key.
 */
MUST_CHECK bool withholding_decide(Pb__Table *table, const Pb__TableSpec *entry, const Pb__Table *before,
                                   GError **error);
