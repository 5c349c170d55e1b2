/* The end of an UPDATE or DELETE of the table `t`, which pairs each effect, `u`, with its row. No I/O.
 *
 * The statement hits as many rows as there are effects only if each has found a row of its own. It is worded so that
 * its plan does not depend on statistics, which a target often lacks. */
#pragma once

#include "target/postgres/table/relation.h"

/* How many columns, from the start of those that are matched, find the rows of effects that are like this one. */
guint match_sql_columns(const Effect *effect);
/* `rows` is a subquery with a row for each effect, whose first columns, c1 on, are those as text. */
void match_sql_append(GString *sql, const GPtrArray *effects, const char *rows);
