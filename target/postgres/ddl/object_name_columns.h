/* Handles columns of regclass and similar types (target/object_columns.h). If the target will never have an object that
 * a value names, a column that a spoke created keeps the names as text. */
#pragma once

#include "target/object_columns.h"
#include "target/postgres/session/pg_target.h"

/* Right after a failure: whether such a value may have caused it. */
bool object_names_may_be_unknown(const Target *target);
/* Adds a hint that tells how to make the table accept any name. */
void object_names_hint(const Pb__Table *table, GError **error);

/* Before a table is copied: converts those columns to text, and adds to `conversions` the statements to undo that. */
MUST_CHECK bool object_names_to_text(Target *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                                     GPtrArray *conversions, GError **error);
/* After all tables are copied: gives each column its type back, if the target has every object that it names. */
MUST_CHECK bool object_names_from_text(Target *target, const GPtrArray *conversions, GError **error);
