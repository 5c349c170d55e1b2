/* Finds the columns that refer to large objects. Logical decoding does not carry those, so a spoke would get only
 * their numbers. */
#pragma once

#include "capture/plan/resolved_tables.h"

/* Adds a fault to each table that would send such a column. If the database has any large object, this scans the tables
 * that send an `oid`. A table that cannot be read just now keeps its result from the previous plan. */
MUST_CHECK bool large_objects_check(const ResolvedTables *resolved, const ResolverInput *input, GError **error);
