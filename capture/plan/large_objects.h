/* Finds the columns that refer to large objects. Logical decoding does not carry those, so a spoke would get only
 * their numbers. */
#pragma once

#include "capture/plan/table_resolver.h"

/* Adds a fault to each table that would send such a column. If the database has any large object, this reads the tables
 * that send an `oid`, in short statements. One that cannot be read for now is judged as in the previous plan. */
MUST_CHECK bool large_objects_check(const ResolvedTables *resolved, const ResolverInput *input, GError **error);
