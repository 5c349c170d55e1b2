/* Works out a table change from the catalog, where no event trigger has described it.
 *
 * The catalog is ahead of the stream, so the changed table may be ahead of the rows that come next. leaf_layout.h
 * converts those rows. The table gets no constraint that they might break: the next poll adds those. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"
#include "proto/value.h"

/* Sets `*table` to the plan's table `before` with the columns that it has now. Leaves it NULL unless the rows on the
 * spokes can stay. If the table is locked against reading, this gives up after 1.5 s. */
MUST_CHECK bool column_change_read(Database *database, const Pb__Plan *plan, const Pb__Table *before, Pb__Table **table,
                                   GError **error);

/* Whether a row from before such a change breaks a NOT NULL that the table has got with a new column. */
bool column_change_refuses_row(const Pb__Table *table, const Value *row);
