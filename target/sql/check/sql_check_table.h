/* The part of `check` that tells whether a SQL target would accept one of a source's tables. */
#pragma once

#include "target/check/target_check.h"
#include "target/sql/session/sql_target.h"

/* The target's table states must be loaded. Fails if the table cannot be read. */
MUST_CHECK bool sql_check_table(SqlTarget *target, const SourceToCheck *source, const Pb__Table *table,
                                const TargetReport *report, GError **error);
