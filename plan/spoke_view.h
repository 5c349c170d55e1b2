/* What a spoke may see of a cut, a table and a row. No I/O.
 *
 * Each view is built field by field. A new field of Cut, Plan, Table or Column stays on the hub until it is added here.
 */
#pragma once

#include "plan/table.h"

/* It has the target's name, and no excluded column. */
Pb__Table *spoke_view_of_table(const Pb__Table *table);
/* It has the tables with these `indexes`, which must be all unless the cut is partial. The fields that differ between
 * spokes are left for the caller. */
Pb__Cut *spoke_view_of_cut(const Pb__Cut *cut, const GArray *indexes);

/* Removes excluded columns from rows. Borrows the plan. */
typedef struct Projection Projection;

Projection *projection_new(const Pb__Plan *plan);
void projection_free(Projection *projection);
/* Changes a row of the plan's table `index` in place, and returns how many values are left. */
size_t projection_row(const Projection *projection, uint32_t index, Value *row);
/* For an insert, update or delete. Returns the record itself, or a copy that is valid until the next call. */
const Record *projection_record(Projection *projection, const Record *record, GError **error);
