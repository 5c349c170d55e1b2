/* Builds the part of an UPDATE or DELETE that pairs each effect, `u`, with its row in the table `t`. No I/O.
 *
 * The statement hits as many rows as there are effects only if each effect finds a row of its own. It is written so
 * that its plan does not depend on statistics, which a target often lacks. */
#pragma once

#include "target/postgres/table/relation.h"

/* How many of the first columns of PgRelation.matched are needed to find the row of such an effect. */
guint match_sql_columns(const Effect *effect);
/* `rows` is a subquery with a row for each effect. Its first columns, c1 and up, are those columns as text. */
void match_sql_append(GString *sql, const GPtrArray *effects, const char *rows);
