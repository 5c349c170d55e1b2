/* For `verify`: finds how a target's table differs from the rows that it should have, and repairs it. The target does
 * the work, in temporary tables that the end of the transaction drops. So the spoke needs little memory, and values are
 * compared in the target's own types. */
#pragma once

#include "target/postgres/session/pg_target.h"

/* The driver's compare(). */
RowSink *compare_table(Target *target, const TargetTable *target_table, const CompareRequest *request, GError **error);
