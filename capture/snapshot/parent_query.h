/* Lets PostgreSQL say which partitions and children a table has, as a second opinion on the plan's leaves. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Sets `*from` to what follows FROM in a query for all the table's rows in the connection's snapshot. Leaves it NULL if
 * the leaves are to be read one by one: the table has nothing below it or too much, a child has an entry of its own, or
 * the user may not read it. */
MUST_CHECK bool parent_query_make(Database *database, const Pb__Spec *spec, const Pb__Table *table, char **from,
                                  GError **error);
