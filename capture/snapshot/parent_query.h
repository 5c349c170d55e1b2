/* Lets `verify` read a table through its parent. PostgreSQL then decides which partitions and children belong to it,
 * which checks the plan's list of leaves. */
#pragma once

#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* Sets `*from` to a FROM clause, without its keyword, for all the table's rows in the connection's snapshot. Leaves it
 * NULL if the leaves must be read one by one: the table has no descendants or too many, a child has its own entry, or
 * the user may not read the parent. */
MUST_CHECK bool parent_query_make(Database *database, const Pb__Spec *spec, const Pb__Table *table, char **from,
                                  GError **error);
