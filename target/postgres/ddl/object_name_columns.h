/* Columns of regclass and the other types whose values name objects. A target can read such a value only if it has the
 * object. Where it never will, a column that a spoke has created keeps the names as text. */
#pragma once

#include "target/object_columns.h"
#include "target/postgres/session/pg_target.h"

/* Right after a failure: whether such a value can cause it. */
bool object_names_may_be_unknown(const Target *target);
/* Says how the operator can have the table take any name. */
void object_names_hint(const Pb__Table *table, GError **error);

/* Before a table's rows are loaded: makes those columns text, and adds to `conversions` the statements that undo that.
 */
MUST_CHECK bool object_names_to_text(Target *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                                     GPtrArray *conversions, GError **error);
/* Once all tables are loaded: gives each column its type back if the target has all that it names. */
MUST_CHECK bool object_names_from_text(Target *target, const GPtrArray *conversions, GError **error);
