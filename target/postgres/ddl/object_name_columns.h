/* Columns of regclass and the other types whose values name objects. A target can read such a value only if it has the
 * object. Where it never will, a column that a spoke has created keeps the names as text. */
#pragma once

#include "target/postgres/session/pg_target.h"
#include "target/postgres/table/relation.h"

/* `type` is as SQL spells it, and may be an array. */
bool object_names_are_of_type(const char *type);
bool object_names_are_in(const Pb__Table *table);
/* Whether they may name what a load creates. */
bool object_names_may_need_load(const Pb__Table *table);
/* A value whose object has been dropped comes as its OID, which the target would take for one of its own. Fails for
 * such a value, as if the target had refused an unknown name. */
MUST_CHECK bool object_names_check_row(Target *target, const PgRelation *relation, const Value *row, GError **error);
/* Right after a failure: whether it is of the kind that such a value causes. */
bool object_names_were_unknown(const Target *target, const Pb__Table *table);
/* Says how the operator can have the table take any name. */
void object_names_hint(const Pb__Table *table, GError **error);

/* Before a table's rows are loaded: makes those columns text, and adds to `conversions` the statements that undo that.
 */
MUST_CHECK bool object_names_to_text(Target *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                                     GPtrArray *conversions, GError **error);
/* Once all tables are loaded: gives each column its type back if the target has all that it names. */
MUST_CHECK bool object_names_from_text(Target *target, const GPtrArray *conversions, GError **error);
